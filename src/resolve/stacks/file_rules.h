/* Unwind rules derived from the machine code of a file, with the help of its symbols if any. */
#pragma once
#include "object/functions.h"
#include "unwind/derive.h"

struct file_code {
    struct object *object;
    struct functions *functions; /* may be NULL */
};

/* What the symbols say of an address. */
struct unwind_question file_rules_question(struct file_code code, uint64_t elf_addr, bool exact);
/* RULE_NONE if there is no proof. */
struct unwind_rule file_rules_derive(struct file_code code, struct unwind_question question,
                                     struct unwind_table *table);
