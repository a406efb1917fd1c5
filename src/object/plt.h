/* PLT stubs. Each is named by the relocation of the GOT slot that it loads, as linkers do not keep
 * stubs and relocations in the same order. */
#pragma once
#include "object/symbols.h"

/* Fills an empty list with the extents of the sections of stubs, sorted. */
void plt_read_sections(const struct object *object, function_list *ret);
/* Fills an empty list with the stubs, sorted. Their names, `name@plt`, go to `symbols->names`. */
void plt_read(struct object *object, struct symbols *symbols, function_list *ret);
