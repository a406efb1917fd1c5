#include "store/record_pass.h"

#include "store/pool.h"

enum {
    SLICE_SIZE = 128 << 10,
    AHEAD_RECORDS = 1 << 14, /* of one slice. The caller decodes any more, which bounds memory */
};

struct reading {
    struct slice_storage storage;
    struct record_decoder *decoder;
    const struct batch *batch;
    struct error *error;
};

struct record_pass {
    struct slicing slicing;
    struct query query;
    size_t ahead_records;
    struct pool *pool;
    struct reading *reading;
    size_t taken;
};

size_t record_pass_slice_count(const chunk_list *chunks, size_t opening_size) {
    uint64_t size = 0, count = 0;
    vec_each (chunk, chunks) {
        size += chunk->kind == CHUNK_RECORDS ? chunk->size : 0;
        count += chunk->kind == CHUNK_RECORDS;
    }
    return MIN(count, 1 + size / MAX(SLICE_SIZE, 2 * opening_size));
}

void record_pass_narrow(struct record_file *file, size_t slice, size_t slice_count) {
    size_t first = file->chunk_count * slice / slice_count;
    file->chunk_count = file->chunk_count * (slice + 1) / slice_count - first;
    file->chunks += first;
}

static void read_ahead(void *context, size_t slice, void *result) {
    const struct record_pass *pass = context;
    struct reading *reading = result;
    if (reading->decoder)
        alloc_close(&reading->storage.fd);
    else
        reading->decoder = record_decoder_create();
    reading->storage.fd = -1;
    reading->batch = NULL;
    struct record_file file;
    reading->error = pass->slicing.open(pass->slicing.context, slice, &reading->storage, &file);
    if (reading->error)
        return;
    record_decoder_start(reading->decoder, &file, &pass->query);
    reading->error = record_decoder_next(reading->decoder, pass->ahead_records, &reading->batch);
}

static void reading_deinit(void *result) {
    struct reading *reading = result;
    if (reading->decoder)
        alloc_close(&reading->storage.fd);
    vec_free(&reading->storage.chunks);
    id_map_deinit(&reading->storage.ids);
    buffer_deinit(&reading->storage.bytes);
    record_decoder_destroy(reading->decoder);
    error_destroy(reading->error);
}

struct record_pass *record_pass_create(struct slicing slicing, const struct query *query) {
    struct record_pass *pass = xmalloc(sizeof *pass);
    bool is_parallel = slicing.count > 1 && pool_width() > 1;
    *pass = (struct record_pass){slicing, *query, is_parallel ? AHEAD_RECORDS : BATCH_RECORDS};
    pass->pool = pool_create((struct pool_work){slicing.count, sizeof(struct reading), read_ahead,
                                                reading_deinit, pass});
    return pass;
}

void record_pass_destroy(struct record_pass *pass) {
    if (pass)
        pool_destroy(pass->pool);
    free(pass);
}

struct error *record_pass_next(struct record_pass *pass, const struct batch **ret) {
    *ret = NULL;
    if (pass->reading)
        TRY(record_decoder_next(pass->reading->decoder, BATCH_RECORDS, ret));
    while (!*ret && (pass->reading = pool_next(pass->pool))) {
        pass->taken++;
        struct error *error = pass->reading->error;
        if (error) {
            pass->reading->error = NULL;
            pass->reading = NULL;
            return error;
        }
        *ret = pass->reading->batch;
    }
    return NULL;
}

size_t record_pass_slice(const struct record_pass *pass) {
    return pass->taken - 1;
}
