/* Writes what is new or changed in a dictionary since the last time. A dictionary has no dirty
 * marks, so the encoder keeps a copy of every row that can change. */
#pragma once
#include "model/dict.h"
#include "store/chunk.h"

struct dict_encoder;

/* Both are borrowed. */
struct dict_encoder *dict_encoder_create(const struct dict *dict, struct chunk_writer *out);
void dict_encoder_destroy(struct dict_encoder *encoder);

/* `comms` are the thread names that records use, by their number in the file. */
MUST_CHECK struct error *dict_encoder_write(struct dict_encoder *encoder, const u32_list *comms);
/* Takes all that the dictionary holds now as written. */
void dict_encoder_skip(struct dict_encoder *encoder);
