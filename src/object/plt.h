/* PLT stubs. Each is named by the relocation of the GOT slot that it loads, as linkers do not keep
 * stubs and relocations in the same order. */
#pragma once
#include "object/symbols.h"

/* Fills an empty list with the extents of the sections of stubs, sorted. */
void plt_read_sections(const struct object *object, function_list *ret);
/* Fills an empty list with the stubs, sorted. Each has the name of the function that it leads to.
 */
void plt_read(struct object *object, const struct symbols *symbols, function_list *ret);
