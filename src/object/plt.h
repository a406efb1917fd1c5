/* PLT stubs. Each is named by the relocation of the GOT slot that it loads, as linkers do not keep
 * stubs and relocations in the same order. */
#pragma once
#include "object/symbols.h"

/* Whether `elf_addr` lies in a section of stubs. */
bool plt_holds(const struct object *object, uint64_t elf_addr);
/* Fills an empty list with the stubs, sorted. Their names, `name@plt`, go to `symbols->names`. */
void plt_read(struct object *object, struct symbols *symbols, function_list *ret);
