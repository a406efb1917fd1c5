/* The tables that a function's switches jump through. They are found from the bytes of the
 * compilers' usual sequences, since a recorder runs no disassembler. */
#pragma once
#include "base/vec.h"
#include "object/object.h"

struct jump_case {
    uint64_t jump_addr; /* of some byte of the jump */
    uint64_t target;
};

typedef VEC(struct jump_case) jump_case_list;

/* Appends the cases that lie within the function whose `code` is at `elf_addr`, table by table. */
void jump_tables_read(struct object *object, struct cursor code, uint64_t elf_addr,
                      jump_case_list *ret);
