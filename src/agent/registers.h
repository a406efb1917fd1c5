/* The registers that unwinding needs at a call. Each processor has a file arch_NAME.c. */
#pragma once
#include <stdint.h>

/* The PERF_REG_* bits of those that are saved. */
extern const uint64_t registers_mask;

/* Stores them in the order of their numbers, as they will be when this call has returned. Gives
 * the stack pointer. */
uintptr_t registers_save(uint64_t *ret);
/* The same for the code that a signal interrupted. `context` is the handler's ucontext_t. */
uintptr_t registers_interrupted(const void *context, uint64_t *ret);
