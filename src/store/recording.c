#include "store/recording.h"

#include <inttypes.h>

#include "store/ranks.h"
#include "store/record_pass.h"

/* A recorder that was killed never wrote its end time, so its last record stands for it. */
static void settle_origins(struct recording *recording) {
    struct dict *dict = recording->dict;
    uint64_t first_ns = UINT64_MAX, last_ns = 0;
    vec_each (chunk, &recording->index.chunks) {
        if (chunk->kind == CHUNK_END)
            recording->is_closed = true;
        if (chunk->kind != CHUNK_RECORDS)
            continue;
        recording->is_closed = false;
        first_ns = MIN(first_ns, chunk->first_ns);
        last_ns = MAX(last_ns, chunk->last_ns);
    }
    if (!dict->origins.count)
        dict_add_origin(dict, (struct origin){.rank = NO_RANK, .start_ns = MIN(first_ns, last_ns)});
    vec_each (origin, &dict->origins) {
        if (dict->origins.count == 1 && !(origin->flags & ORIGIN_COMPLETE))
            origin->end_ns = MAX(origin->end_ns, last_ns);
        if (!recording->is_closed)
            origin->flags &= ~(uint32_t)ORIGIN_COMPLETE;
        origin->end_ns = MAX(origin->end_ns, origin->start_ns);
        origin->rank = MAX(origin->rank, NO_RANK);
    }
    vec_each (process, &dict->processes)
        process->rank = MAX(process->rank, NO_RANK);
}

void recording_loader_deinit(struct recording_loader *loader) {
    chunk_reader_deinit(&loader->reader);
    dict_decoder_destroy(loader->decoder);
}

static struct error *read_definitions(struct recording_loader *loader, int fd, size_t most_chunks,
                                      enum dict_part part, struct recording *ret) {
    recording_deinit(ret);
    ret->dict = dict_create();
    id_map_init(&ret->ids);
    loader->reader.fd = fd;
    if (!loader->decoder)
        loader->decoder = dict_decoder_create();
    TRY(chunk_read_index(&loader->reader, most_chunks, &ret->index));
    TRY(dict_decoder_unpack(loader->decoder, &loader->reader, &ret->index));
    return dict_decoder_read(loader->decoder, part, ret->dict, &ret->ids);
}

/* The origins are in the first chunk, unless that is damaged, or they are too many for it. */
static struct error *peek(struct recording_loader *loader, int fd, struct recording *ret) {
    TRY(read_definitions(loader, fd, 1, DICT_ORIGINS, ret));
    size_t count = ret->dict->origins.count;
    if (!count || (count > 1 && ret->index.chunks.at->size >= CHUNK_TARGET_SIZE))
        TRY(read_definitions(loader, fd, SIZE_MAX, DICT_ORIGINS, ret));
    return ret->dict->origins.count ? NULL : error_new("it is cut off before its first record");
}

struct error *recording_load_part(struct recording_loader *loader, int fd, enum dict_part part,
                                  struct recording *ret) {
    if (part == DICT_ORIGINS)
        return peek(loader, fd, ret);
    TRY(read_definitions(loader, fd, SIZE_MAX, part, ret));
    ret->dict->counters[COUNTER_BAD_CHUNKS] += ret->index.bad_chunks;
    settle_origins(ret);
    return NULL;
}

struct error *recording_load(int fd, struct recording *ret) {
    AUTO(recording_loader_deinit) struct recording_loader loader = {0};
    return recording_load_part(&loader, fd, DICT_WHOLE, ret);
}

void recording_deinit(struct recording *recording) {
    dict_destroy(recording->dict);
    id_map_deinit(&recording->ids);
    vec_free(&recording->index.chunks);
    *recording = (struct recording){0};
}

bool recording_is_damaged(const struct recording *recording) {
    const struct chunk_index *index = &recording->index;
    return index->bad_bytes > (recording->is_closed ? 0 : index->file_size - index->sound_size);
}

void recording_warn(struct recording *recording, const char *name) {
    struct dict *dict = recording->dict;
    const struct chunk_index *index = &recording->index;
    if (dict->origins.count > 1)
        ranks_warn_of_missing(dict);
    if (recording_is_damaged(recording))
        dict_warn(dict,
                  "%s is damaged: %" PRIu64 " of its %" PRIu64 " bytes were passed over, so "
                  "records may be missing and names unknown",
                  name, index->bad_bytes, index->file_size);
    if (!recording->is_closed)
        dict_warn(dict,
                  "%s is cut off: its recorder was killed, ran out of space or is still running, "
                  "or the file was truncated; it holds what was written in time",
                  name);
}

struct recording_source {
    struct source source;
    struct recording recording;
    int fd;
    char *name;
    size_t slice_count;
    struct record_pass *pass;
};

static struct error *open_slice(const void *context, size_t slice, struct slice_storage *storage,
                                struct record_file *ret) {
    (void)storage;
    const struct recording_source *self = context;
    const chunk_list *chunks = &self->recording.index.chunks;
    *ret = (struct record_file){self->fd, chunks->at, chunks->count, &self->recording.ids,
                                self->source.dict};
    record_pass_narrow(ret, slice, self->slice_count);
    return NULL;
}

static struct error *start(struct source *source, const struct query *query) {
    struct recording_source *self = (struct recording_source *)source;
    record_pass_destroy(self->pass);
    self->pass = record_pass_create((struct slicing){self->slice_count, open_slice, self}, query);
    return NULL;
}

static struct error *next(struct source *source, const struct batch **ret) {
    struct recording_source *self = (struct recording_source *)source;
    return error_wrap(record_pass_next(self->pass, ret), "%s", self->name);
}

static void destroy(struct source *source) {
    struct recording_source *self = (struct recording_source *)source;
    record_pass_destroy(self->pass);
    recording_deinit(&self->recording);
    close(self->fd);
    free(self->name);
    free(self);
}

struct source *recording_into_source(struct recording *recording, int fd, const char *name) {
    struct recording_source *self = xmalloc(sizeof *self);
    *self = (struct recording_source){.source = {recording->dict, start, next, destroy},
                                      .recording = *recording,
                                      .fd = fd,
                                      .name = xstrdup(name),
                                      .slice_count =
                                          record_pass_slice_count(&recording->index.chunks, 0)};
    *recording = (struct recording){0};
    return &self->source;
}

struct error *recording_open(int fd, const char *name, struct source **ret) {
    AUTO(recording_deinit) struct recording recording = {0};
    struct error *error = recording_load(fd, &recording);
    if (error) {
        close(fd);
        return error_wrap(error, "%s", name);
    }
    recording_warn(&recording, name);
    *ret = recording_into_source(&recording, fd, name);
    return NULL;
}
