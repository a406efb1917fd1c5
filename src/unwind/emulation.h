/* Runs instructions on symbols instead of numbers: each value is what some register or word of
 * memory held at the start, plus a constant. Comparing a later state with the start then gives the
 * row that unwind data would. */
#pragma once
#include "unwind/instruction.h"
#include "unwind/row.h"

enum {
    EMULATION_SLOTS = 40
};

struct symbolic {
    uint32_t origin; /* a register, UNWIND_ZERO, UNWIND_OTHER, or above those a word of memory */
    int32_t offset;
};

struct emulation_word {
    struct symbolic key; /* its address */
};

/* What all paths from one start share. All zeroes but for the first member is empty. */
struct emulation {
    const struct unwind_abi *abi;
    MAP(struct emulation_word) words;
};

struct emulation_state {
    struct symbolic registers[UNWIND_OTHER + 1];
    struct emulation_slot {
        struct symbolic addr, value;
    } slots[EMULATION_SLOTS]; /* what has been stored */
    uint32_t slot_count;
};

static const struct symbolic symbolic_unknown = {UNWIND_OTHER};

static inline bool symbolic_equal(struct symbolic a, struct symbolic b) {
    return a.origin == b.origin && a.offset == b.offset;
}

void emulation_start(struct emulation_state *ret);
/* Leaves out what the instruction's flow does. */
void emulation_run(struct emulation *emulation, const struct unwind_instruction *instruction,
                   struct emulation_state *state);
/* What a call has done once it has returned. */
void emulation_call(const struct unwind_abi *abi, struct emulation_state *state);

/* The row at `state`, if the start was the function's entry. It is based on sp wherever the
 * frame has a fixed size, and so also serves a thread whose frame pointer is not known. */
bool emulation_row_since_entry(const struct unwind_abi *abi, const struct emulation_state *state,
                               struct unwind_row *ret);
/* The row at the start, if the function returns in `state`. `*cfa` is the caller's sp. */
bool emulation_row_until_return(struct emulation *emulation, const struct emulation_state *state,
                                unsigned popped, struct unwind_table *table, struct symbolic *cfa,
                                struct unwind_row *ret);
