/* An object's call frame information: .eh_frame, and then .debug_frame, its own or its debug
 * file's. A look-up runs libdw's interpreter, so callers keep the results. Not thread-safe. */
#pragma once
#include "object/object.h"
#include "unwind/row.h"

struct cfi;

/* Borrows `object`, whose architecture must be one that unwind_abi knows. */
struct cfi *cfi_create(struct object *object);
/* Accepts NULL. */
void cfi_destroy(struct cfi *cfi);

/* The rule for exactly this instruction, whose row is added to `table`. RULE_NONE if there is no
 * data that sonde can use. */
struct unwind_rule cfi_find(struct cfi *cfi, uint64_t elf_addr, struct unwind_table *table);
