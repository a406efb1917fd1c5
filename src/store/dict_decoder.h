/* Reads the definition chunks of a file into a dictionary. One decoder may read many files. */
#pragma once
#include "store/id_map.h"

enum dict_part {
    DICT_ORIGINS,
    DICT_WHOLE,
    DICT_WITHOUT_CODE, /* all but symbols, source lines, frames, stacks and kept code */
    /* Those, into a dictionary that has other files in it, and is the same each time. `ids` comes
     * with the file's images. */
    DICT_SHARED_CODE,
};

struct dict_decoder;

struct dict_decoder *dict_decoder_create(void);
/* Accepts NULL. */
void dict_decoder_destroy(struct dict_decoder *decoder);

/* Begins a file. */
MUST_CHECK struct error *dict_decoder_unpack(struct dict_decoder *decoder,
                                             struct chunk_reader *reader,
                                             const struct chunk_index *index);
/* `ids` gets what the file's ids have become. */
MUST_CHECK struct error *dict_decoder_read(struct dict_decoder *decoder, enum dict_part part,
                                           struct dict *dict, struct id_map *ids);
