#include "store/recording.h"

#include <inttypes.h>

#include "store/dict_decoder.h"
#include "store/ranks.h"
#include "store/record_decoder.h"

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

static struct error *read_definitions(int fd, bool origins_only, struct recording *ret) {
    *ret = (struct recording){.dict = dict_create()};
    id_map_init(&ret->ids);
    AUTO(chunk_reader_deinit) struct chunk_reader reader = {.fd = fd};
    TRY(chunk_read_index(&reader, &ret->index));
    return dict_decode(&reader, &ret->index, origins_only, ret->dict, &ret->ids);
}

struct error *recording_peek(int fd, struct recording *ret) {
    TRY(read_definitions(fd, true, ret));
    return ret->dict->origins.count ? NULL : error_new("it is cut off before its first record");
}

struct error *recording_load(int fd, struct recording *ret) {
    TRY(read_definitions(fd, false, ret));
    ret->dict->counters[COUNTER_BAD_CHUNKS] += ret->index.bad_chunks;
    settle_origins(ret);
    return NULL;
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
    struct record_decoder *decoder;
};

static struct error *start(struct source *source, const struct query *query) {
    struct recording_source *self = (struct recording_source *)source;
    struct record_file file = {self->fd, &self->recording.index.chunks, &self->recording.ids,
                               source->dict};
    record_decoder_start(self->decoder, &file, query);
    return NULL;
}

static struct error *next(struct source *source, const struct batch **ret) {
    struct recording_source *self = (struct recording_source *)source;
    return error_wrap(record_decoder_next(self->decoder, ret), "%s", self->name);
}

static void destroy(struct source *source) {
    struct recording_source *self = (struct recording_source *)source;
    record_decoder_destroy(self->decoder);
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
                                      .decoder = record_decoder_create()};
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
