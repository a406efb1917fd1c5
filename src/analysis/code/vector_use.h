/* How much of a loop's arithmetic is done on vectors, counted over its instructions as they stand.
 * Moves, shuffles, conversions and scalar comparisons are not arithmetic. Nor is the work of
 * running the loop: stepping a counter, and computing addresses. */
#pragma once
#include "base/arch.h"
#include "base/instruction.h"

struct vector_use {
    uint32_t vector, scalar_float, scalar_integer; /* arithmetic instructions */
    /* Of the widest vector arithmetic; in a loop with no arithmetic at all, such as a copy, of the
     * widest vector load or store. */
    const char *isa;    /* "MMX", "SSE", "AVX", "AVX-512", "AMX", "NEON" or "SVE"; NULL if scalar */
    uint32_t bits;      /* 0 if scalar, and where the processor chooses: SVE and AMX */
    bool uses_pointers; /* to other memory than its stack frame */
    bool waits;         /* it has a pause, a system call or an atomic operation */
};

/* `body` holds indexes into `instructions`. */
struct vector_use vector_use_of(enum arch arch, const instruction_list *instructions,
                                const u32_list *body);

static inline uint32_t vector_use_arithmetic(const struct vector_use *use) {
    return use->vector + use->scalar_float + use->scalar_integer;
}

static inline bool vector_use_spins(const struct vector_use *use) {
    return use->waits && !use->isa && !vector_use_arithmetic(use);
}

/* "AVX 256", "SVE", "scalar" or "spins"; to be freed. */
char *vector_use_text(const struct vector_use *use);
