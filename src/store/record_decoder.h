/* One pass over the record chunks of a file. It only reads what it is given, so several decoders
 * may share a dictionary across threads. */
#pragma once
#include "model/source.h"
#include "store/id_map.h"

/* Where records lie and what their ids mean. All is borrowed. */
struct record_file {
    int fd;
    const struct chunk *chunks;
    size_t chunk_count;
    const struct id_map *ids;
    const struct dict *dict;
    uint64_t shift_ns; /* is added to every time */
};

struct record_decoder;

struct record_decoder *record_decoder_create(void);
/* Accepts NULL. */
void record_decoder_destroy(struct record_decoder *decoder);

/* These two work as a source's do. A batch has about `wanted` records, unless it is the last. */
void record_decoder_start(struct record_decoder *decoder, const struct record_file *file,
                          const struct query *query);
MUST_CHECK struct error *record_decoder_next(struct record_decoder *decoder, size_t wanted,
                                             const struct batch **ret);
