/* What i686 shares with x86-64. */
#pragma once
#include "object/arch.h"

void x86_find_stubs(struct object *object, struct cursor code, uint64_t addr, stub_list *ret);
bool x86_is_no_op(struct cursor code);
extern const struct assembly x86_assembly_32;
