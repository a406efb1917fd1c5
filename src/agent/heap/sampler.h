/* Chooses the allocations to record. Each thread counts bytes down from a random distance with an
 * exponential distribution, so every byte has the same chance, whatever came before it. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "agent/interpose.h"

extern PER_THREAD struct sampler {
    uint64_t bytes_left;
    const void *outer_caller; /* of the latest `operator new`, which tells its callers apart */
    bool is_starting;         /* dlsym may allocate, and can do without */
    bool was_asked;
} sampler;

/* The usual case, in which there is nothing more to do. */
static inline bool sampler_passes(size_t size) {
    if (__builtin_expect(size >= sampler.bytes_left, 0))
        return false;
    sampler.bytes_left -= size;
    return true;
}

/* Call it before each allocation that did not pass. Gives 0 if it is not to be recorded, and else
 * how many such samples it stands for. */
uint32_t sampler_choose(size_t size, const void *caller);
/* Call it afterwards, with that result. It does nothing if the allocation failed. */
void sampler_record(const void *block, size_t size, uint32_t thinning);
/* Sends an allocation, and gives the ticket for its end; or 0. */
uint32_t sampler_send(size_t size, uint32_t thinning);
/* Whether the code is that of an allocator with a library of its own, such as jemalloc. */
bool sampler_is_allocator(const void *code);
