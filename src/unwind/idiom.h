/* What the machine code around an address says that unwind data does not: whether a call comes
 * just before it, and whether it is one of a few well-known sequences. */
#pragma once
#include <stddef.h>

#include "unwind/machine.h"

enum {
    UNWIND_REACH = 16
};

/* The code on both sides of an address, which is that of bytes[UNWIND_REACH]. */
struct unwind_window {
    uint8_t bytes[2 * UNWIND_REACH];
};

enum unwind_idiom {
    IDIOM_NONE,
    IDIOM_SIGRETURN, /* where a signal handler returns to */
    IDIOM_PLANTED,   /* the return address that a coroutine's first function is given */
    IDIOM_THREAD,    /* a new thread's first call, in a libc with no unwind data */
    IDIOM_CLONE,     /* just after the system call, where parent and child run the same code */
    IDIOM_FRAMELESS, /* a PLT stub or a return: the stack is as it was on entry */
};

enum unwind_idiom unwind_idiom_at(enum arch arch, const struct unwind_window *window);

enum unwind_call {
    CALL_NONE,
    CALL_INDIRECT,
    CALL_DIRECT,
};

/* The call that would return to the window's address. A direct one goes `*distance` from there. */
enum unwind_call unwind_call_before(enum arch arch, const struct unwind_window *window,
                                    int64_t *distance);

/* These search the code of a function without decoding it, so they may see too much. The first two
 * ask for a direct call or jump to the address that is `distance` from the code's start. */
bool unwind_code_calls(enum arch arch, const uint8_t *code, size_t size, int64_t distance);
bool unwind_code_jumps(enum arch arch, const uint8_t *code, size_t size, int64_t distance);
bool unwind_code_jumps_indirectly(enum arch arch, const uint8_t *code, size_t size);
