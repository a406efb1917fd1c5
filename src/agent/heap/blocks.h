/* The recorded blocks of this process that are still live, by address. The child of a fork starts
 * with none: what it inherits stays its parent's. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    BLOCKS_BUCKETS = 1 << 17,
};

/* A bit for each bucket that holds a block: small enough to stay in the cache. NULL until a block
 * is added. */
extern uint64_t *blocks_occupied;

/* Neighbours get neighbouring buckets, so that a program's locality is ours too. */
static inline size_t blocks_bucket(const void *block) {
    return (((uintptr_t)block >> 4) + ((uintptr_t)block >> 21)) % BLOCKS_BUCKETS;
}

/* Every `free` asks this, and is nearly always told no. */
static inline bool blocks_may_hold(const void *block) {
    const uint64_t *occupied = __atomic_load_n(&blocks_occupied, __ATOMIC_ACQUIRE);
    size_t bucket = blocks_bucket(block);
    return occupied &&
           __builtin_expect(
               __atomic_load_n(&occupied[bucket / 64], __ATOMIC_RELAXED) >> bucket % 64 & 1, 0);
}

bool blocks_can_add(void);
void blocks_add(const void *block, uint32_t ticket);
bool blocks_holds(const void *block, uint32_t ticket);
/* Forgets a block and gives its ticket, or 0 if it was not recorded. Call it before the block is
 * freed, as another thread may get the address at once. */
uint32_t blocks_take(const void *block);
/* The same, and reports the block's end. */
void blocks_release(const void *block);
