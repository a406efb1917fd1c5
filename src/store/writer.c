#include "store/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#include "model/summary.h"
#include "store/dict_encoder.h"
#include "store/record_encoder.h"
#include "store/recording.h"
#include "store/schema.h"

enum {
    RECORD_ZSTD_LEVEL = 3,
};

struct store_writer {
    struct sink sink;
    struct chunk_writer out;
    struct dict_encoder *definitions;
    struct record_encoder *records;
};

static struct error *add(struct sink *sink, const struct batch *batch) {
    struct store_writer *writer = (struct store_writer *)sink;
    for (size_t next = 0; record_encoder_add(writer->records, batch, &next);)
        TRY(store_writer_flush(writer));
    return NULL;
}

static struct store_writer *create(int fd, const struct dict *dict) {
    struct store_writer *writer = xmalloc(sizeof *writer);
    *writer = (struct store_writer){.sink = {add},
                                    .out = {.fd = fd},
                                    .definitions = dict_encoder_create(dict, &writer->out),
                                    .records = record_encoder_create(dict)};
    return writer;
}

/* False if another writer has the file. Not every file system has locks. */
static bool lock(int fd) {
    return !flock(fd, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK;
}

struct error *store_writer_create(int fd, const struct dict *dict, struct store_writer **ret) {
    lock(fd);
    struct store_writer *writer = create(fd, dict);
    struct error *error =
        chunk_write_file_header(&writer->out, summary_is(dict) ? FORMAT_SUMMARY : FORMAT_RECORDING);
    if (error)
        store_writer_destroy(writer);
    else
        *ret = writer;
    return error;
}

/* What is appended uses the dictionary's ids, so they must be the file's own. */
static bool can_append(const struct recording *recording) {
    const struct chunk_index *index = &recording->index;
    for (enum table_kind table = 0; table < TABLE_COMMS; table++)
        vec_each (id, &recording->ids.tables[table])
            if (*id != (size_t)(id - recording->ids.tables[table].at))
                return false;
    return index->bad_bytes == index->file_size - index->sound_size;
}

struct error *store_writer_reopen(int fd, const char *name, struct source **source,
                                  struct store_writer **ret) {
    if (!lock(fd))
        return error_new("%s is still being recorded", name);
    AUTO(recording_deinit) struct recording recording = {0};
    TRY(error_wrap(recording_load(fd, &recording), "%s", name));
    if (!can_append(&recording))
        return error_new("%s is damaged, so nothing can be added to it; make a sound copy with: "
                         "sonde merge %s -o COPY",
                         name, name);
    off_t end = (off_t)recording.index.sound_size;
    if (ftruncate(fd, end) || lseek(fd, end, SEEK_SET) < 0)
        return error_errno("cannot add to %s", name);
    int reading_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (reading_fd < 0)
        return error_errno("cannot open %s", name);
    recording_warn(&recording, name);
    *source = recording_into_source(&recording, reading_fd, name);
    *ret = create(fd, (*source)->dict);
    (*ret)->out.offset = (uint64_t)end;
    dict_encoder_skip((*ret)->definitions);
    return NULL;
}

void store_writer_destroy(struct store_writer *writer) {
    if (!writer)
        return;
    dict_encoder_destroy(writer->definitions);
    record_encoder_destroy(writer->records);
    chunk_writer_deinit(&writer->out);
    free(writer);
}

struct sink *store_writer_sink(struct store_writer *writer) {
    return &writer->sink;
}

struct error *store_writer_flush(struct store_writer *writer) {
    struct error *error =
        dict_encoder_write(writer->definitions, record_encoder_comms(writer->records));
    /* Also after a failure, so that the pending records never pile up. */
    return error_first(
        error, record_encoder_write(writer->records, RECORD_ZSTD_LEVEL, &writer->out, NULL));
}

struct error *store_writer_finish(struct store_writer *writer) {
    TRY(store_writer_flush(writer));
    return chunk_write(&writer->out, 0, &(struct chunk){.kind = CHUNK_END});
}

uint64_t store_writer_size(const struct store_writer *writer) {
    return writer->out.offset;
}
