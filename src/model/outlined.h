/* The functions that compilers make of OpenMP regions and tasks. */
#pragma once
#include "model/dict.h"

static inline bool symbol_is_outlined(const struct dict *dict, symbol_id symbol) {
    const char *name = dict_text(dict, dict->symbols.at[symbol].key.raw_name);
    return strstr(name, "._omp_fn.") || strstr(name, "omp_outlined") || strstr(name, ".omp_par");
}
