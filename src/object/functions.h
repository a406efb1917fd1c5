/* The function at an address of an object. In order of trust, that is a symbol whose size covers
 * the address, a PLT stub, the range of an unwind entry, or a label in hand-written code. It is
 * never just the nearest symbol. Each source is read on first use. Not thread-safe. */
#pragma once
#include "object/function.h"
#include "object/object.h"

struct functions;

/* Borrows `object`. Names live as long as both. */
struct functions *functions_create(struct object *object);
/* Accepts NULL. */
void functions_destroy(struct functions *functions);

/* `ret->name` is NULL for a function that is known only from its unwind entry. */
bool functions_find(struct functions *functions, uint64_t elf_addr, struct function *ret);
/* Every function symbol, the debug file's too, in the order of function_list_sort. Aliases are
 * separate entries, and a size is 0 where the symbol gives none. */
const function_list *functions_symbols(struct functions *functions);
/* The implementations among which IFUNCs choose, each under the name of every IFUNC that may. */
const function_list *functions_implementations(struct functions *functions);
