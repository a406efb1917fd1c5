/* The body that every allocating function shares. */
#pragma once
#include "agent/heap/blocks.h"
#include "agent/heap/sampler.h"

/* Returns the block that `call` gives. The usual case is a tail call, which leaves no frame of ours
 * in the program's stacks. */
#define RETURN_ALLOCATION(size, call)                                                              \
    do {                                                                                           \
        if (sampler_passes(size))                                                                  \
            return call;                                                                           \
        uint32_t thinning = sampler_choose(size, __builtin_return_address(0));                     \
        void *given = call;                                                                        \
        sampler_record(given, size, thinning);                                                     \
        return given;                                                                              \
    } while (0)

static inline void note_release(const void *block) {
    if (blocks_may_hold(block))
        blocks_release(block);
}
