/* Gathers records into the columns of one chunk. Nothing carries over from one chunk to the next
 * but the numbering of thread names, so each chunk can be read, skipped or lost alone. */
#pragma once
#include "model/source.h"
#include "store/chunk.h"

struct record_encoder;

/* `dict` is borrowed. */
struct record_encoder *record_encoder_create(const struct dict *dict);
void record_encoder_destroy(struct record_encoder *encoder);

/* Takes the batch's records from `*next` on. True if it stopped because the chunk is full. */
bool record_encoder_add(struct record_encoder *encoder, const struct batch *batch, size_t *next);
/* The thread names of all records so far, by the number that stands for each. */
const u32_list *record_encoder_comms(const struct record_encoder *encoder);
/* Writes the pending records, if there are any, and lists their chunk in `written` unless NULL. */
MUST_CHECK struct error *record_encoder_write(struct record_encoder *encoder, int zstd_level,
                                              struct chunk_writer *out, chunk_list *written);
