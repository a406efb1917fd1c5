/* The unwind rule of an instruction, derived from the machine code.
 *
 * There are two proofs. One follows the function from its entry to the instruction, and sees the
 * frame being built. The other follows it from the instruction to its returns, and sees the frame
 * being taken down; that needs no symbol. Either gives up rather than assume. The time is bounded,
 * but callers keep the results. */
#pragma once
#include "unwind/row.h"

struct unwind_text {
    /* Fills in the code at `addr`, and leaves what cannot be read as it is. */
    void (*read)(void *context, uint64_t addr, uint8_t *ret, size_t size);
    void *context;
    /* Whether the function at `addr` is known not to return. May be NULL. */
    bool (*never_returns)(void *context, uint64_t addr);
};

struct unwind_question {
    uint64_t addr;
    bool exact;          /* else it is a return address */
    uint64_t start, end; /* of the function or part that holds it; both 0 if not known */
    bool start_is_entry; /* a cold part is entered with its function's frame */
    bool is_scattered;   /* a JIT's code lies among data, where no entry can be searched for */
};

/* RULE_NONE if there is no proof. Otherwise the row is added to `table`. */
struct unwind_rule unwind_derive(const struct unwind_abi *abi, struct unwind_text text,
                                 const struct unwind_question *question,
                                 struct unwind_table *table);
