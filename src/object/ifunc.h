/* The implementations behind IFUNCs such as memcpy, which a stripped libc does not name.
 *
 * An IFUNC's symbol is a small resolver, whose result the loader puts in GOT slots. Whatever it
 * can return, it must form the address of, so the functions whose addresses its code forms are the
 * implementations. Reading the resolver, rather than a process's slots, needs no privilege and no
 * living process, and serves recordings from other machines too. */
#pragma once
#include "object/function.h"
#include "object/object.h"

/* Fills an empty list with those of `ranges` that an IFUNC among `symbols` may choose, sorted. */
void ifunc_read(struct object *object, const function_list *symbols, const function_list *ranges,
                function_list *ret);
