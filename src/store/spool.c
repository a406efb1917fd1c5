#include "store/spool.h"

#include "store/record_encoder.h"
#include "store/recording.h"
#include "store/schema.h"
#include "store/temp_file.h"

struct spool {
    struct sink sink;
    struct dict *dict;
    struct chunk_writer out;
    struct record_encoder *records;
    chunk_list chunks;
};

static struct error *write_pending(struct spool *spool) {
    return temp_file_explain(
        record_encoder_write(spool->records, CHUNK_FAST_LEVEL, &spool->out, &spool->chunks));
}

static struct error *add(struct sink *sink, const struct batch *batch) {
    struct spool *spool = (struct spool *)sink;
    for (size_t next = 0; record_encoder_add(spool->records, batch, &next);)
        TRY(write_pending(spool));
    return NULL;
}

struct error *spool_create(struct dict *dict, struct spool **ret) {
    int fd = -1;
    TRY(temp_file_create(&fd));
    struct spool spool = {
        .sink = {add}, .dict = dict, .out = {.fd = fd}, .records = record_encoder_create(dict)};
    *ret = xmemdup(&spool, sizeof spool);
    return NULL;
}

void spool_destroy(struct spool *spool) {
    if (!spool)
        return;
    alloc_close(&spool->out.fd);
    chunk_writer_deinit(&spool->out);
    record_encoder_destroy(spool->records);
    vec_free(&spool->chunks);
    free(spool);
}

struct sink *spool_sink(struct spool *spool) {
    return &spool->sink;
}

struct error *spool_into_source(struct spool *spool, struct source **ret) {
    TRY(write_pending(spool));
    struct recording recording = {.dict = spool->dict, .index.chunks = spool->chunks};
    for (size_t i = 0; i < COUNT_OF(record_tables); i++)
        recording.ids.unchanged[record_tables[i]] =
            (uint32_t)schema_rows(spool->dict, record_tables[i]).count;
    vec_each (comm, record_encoder_comms(spool->records))
        vec_push(&recording.ids.tables[TABLE_COMMS], *comm);
    *ret = recording_into_source(&recording, spool->out.fd, "a temporary file");
    spool->chunks = (chunk_list){0};
    spool->out.fd = -1;
    return NULL;
}
