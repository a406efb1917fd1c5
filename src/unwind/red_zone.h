/* A function that calls nothing may keep data just below the stack pointer, which the kernel does
 * not copy. OpenSSL's assembly keeps its old stack pointer there, so its unwind data cannot be
 * evaluated. The rest of that data still holds, and only the CFA has to be searched for. */
#pragma once
#include "unwind/step.h"

/* Whether the step that just failed wanted a word of the red zone. */
bool unwind_missed_red_zone(const struct unwind_stack *stack);

/* Makes `frame` its likely caller: a direct call, a little up the stack, from which unwind data
 * leads on. That is the only call of the function itself, or else the nearest call of one that may
 * jump to it. False if there is no such call. */
bool unwind_past_red_zone(const struct unwinder *unwinder, struct unwind_frame *frame);
