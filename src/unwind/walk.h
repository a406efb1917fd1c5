/* A thread's whole user stack, from all that a sample has: registers, a copy of the top of the
 * stack, and the chain of return addresses that the kernel found by frame pointers. Any may be
 * missing. Unwind data is followed where there is some, the machine code where there is none,
 * and the chain takes over where the copy ends, if the two agree. */
#pragma once
#include "base/cursor.h"
#include "unwind/step.h"

enum {
    UNWIND_MAX_FRAMES = 8192
};

struct unwind_sample {
    struct unwind_registers registers; /* with the pc at least */
    struct cursor chain;               /* 64-bit return addresses, innermost first */
    /* The chain is what was asked for, and the copy only serves to repair its start. It is then
     * followed even through functions that keep no frame pointer, whose callers it skips. */
    bool prefer_chain;
};

struct unwind_entry {
    uint64_t addr;
    uint32_t label;
    bool exact;    /* as its site was asked for */
    bool guessed;  /* nothing proves that it called the entry before it */
    uint64_t slot; /* where in the stack a call left `addr`; 0 if that is not known */
    uint64_t sp;   /* the frame's stack pointer; 0 if that is not known */
    uint32_t tag;  /* see `step` of struct unwind_code; else 0 */
};

enum unwind_end {
    END_WHOLE,
    END_OFF_COPY,
    END_OTHER_STACK, /* in a signal handler with a stack of its own, or after a switch of stacks */
    END_RED_ZONE,
    END_NO_RULE,
    END_BAD_FRAME,
    END_TOO_DEEP,
    END_OF_CHAIN, /* only with `prefer_chain`, or with no stack pointer */
};

struct unwind_result {
    enum unwind_end end;
    bool ends_in_chain; /* a chain does not say whether it reached the start: the caller judges */
    /* If more of the stack would have helped: the address wanted, or UINT64_MAX for any. Else 0. */
    uint64_t wanted_addr;
    uint64_t wanted_slot; /* the same, if the address is that of a return address; else 0 */
    bool on_coroutine;    /* whole, but it is not the thread's own stack */
    size_t count;
    struct unwind_entry entries[UNWIND_MAX_FRAMES]; /* innermost first; the pc's is always there */
};

void unwind_walk(struct unwinder *unwinder, const struct unwind_sample *sample,
                 struct unwind_result *ret);
