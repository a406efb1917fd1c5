/* Reads the symbols of many files into one dictionary. The files of a job have most in common, so
 * it remembers those that it has met, and then finds one in a single step. */
#pragma once
#include "store/budget.h"
#include "store/id_map.h"

/* All zeroes is empty. */
struct symbol_decoder {
    struct known_symbol *known;
};

void symbol_decoder_deinit(struct symbol_decoder *decoder);
/* `dict` is the same each time. A fault makes the section fail. */
void symbol_decoder_read(struct symbol_decoder *decoder, struct section *section, struct dict *dict,
                         struct id_map *ids, struct budget *budget);
