/* What the machine code around an address says that unwind data does not: whether a call comes
 * just before it, and whether it is one of a few well-known sequences. */
#pragma once
#include "unwind/arch.h"

enum unwind_idiom unwind_idiom_at(enum arch arch, const struct unwind_window *window);

/* The call that would return to the window's address. A direct one goes `*distance` from there. */
enum unwind_call unwind_call_before(enum arch arch, const struct unwind_window *window,
                                    int64_t *distance);

/* These search the code of a function without decoding it, so they may see too much. The first two
 * ask for a direct call or jump to the address that is `distance` from the code's start. */
bool unwind_code_calls(enum arch arch, const uint8_t *code, size_t size, int64_t distance);
bool unwind_code_jumps(enum arch arch, const uint8_t *code, size_t size, int64_t distance);
bool unwind_code_jumps_indirectly(enum arch arch, const uint8_t *code, size_t size);
