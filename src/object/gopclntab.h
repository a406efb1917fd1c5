/* The table that a Go program keeps for its own tracebacks, and that stripping leaves in place:
 * each function's name, lines, inlined calls and frame size. Read are the 64-bit formats of Go 1.18
 * and later. Strings live as long as the object. */
#pragma once
#include "object/function.h"
#include "object/object.h"
#include "object/place.h"

struct gopclntab;

/* Whether Go's linker made part of the file, even if the table cannot be read. */
bool gopclntab_is_expected(const struct object *object);
/* Read on first use and owned by the object. NULL if there is none in a known format. */
const struct gopclntab *gopclntab_of(struct object *object);

/* Whether its inlined calls could not be found, so that their code has no lines. */
bool gopclntab_lacks_inlines(const struct gopclntab *table);

/* Appends every function. */
void gopclntab_list(const struct gopclntab *table, function_list *ret);

struct go_frame {
    struct function function;
    bool is_assembly, is_outermost;
    bool writes_sp; /* otherwise than by a constant, so `size` may not find the caller */
    /* How far the stack pointer has moved since the function's entry, and from where to where that
     * holds. */
    uint32_t size;
    uint64_t start, end;
};

/* False if the address is not in Go code. */
bool gopclntab_frame(const struct gopclntab *table, uint64_t elf_addr, struct go_frame *ret);
/* As lines_find, but appends, and returns 0 if the address is not in Go code. */
uint64_t gopclntab_places(const struct gopclntab *table, uint64_t elf_addr, place_list *ret);
