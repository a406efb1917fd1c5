/* Unwind rules for code made at run time, derived from its bytes in the live process. They are read
 * a little after the sample, by when the code may have been replaced, so a caller that is found
 * with them is a guess. The process is not stopped. Not thread-safe. */
#pragma once
#include "resolve/tasks/space.h"
#include "unwind/derive.h"

struct jit_rules;

/* Borrows `table`, to which rows are added. */
struct jit_rules *jit_rules_create(const struct unwind_abi *abi, struct unwind_table *table);
/* Accepts NULL. */
void jit_rules_destroy(struct jit_rules *rules);

/* RULE_NONE if the code cannot be read, or shows no frame. */
struct unwind_rule jit_rules_find(struct jit_rules *rules, const struct space *space, int32_t pid,
                                  uint64_t addr, bool exact);
