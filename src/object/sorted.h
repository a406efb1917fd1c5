/* Binary search in a vector whose elements begin with an address, and are sorted by it. */
#pragma once
#include <stdint.h>
#include <string.h>

#include "base/prefetch.h"

/* How many elements have an address at or below `addr`. */
#define sorted_count_upto(vec, addr) sorted_search((vec)->at, (vec)->count, sizeof *(vec)->at, addr)

static inline size_t sorted_search(const void *elements, size_t count, size_t size, uint64_t addr) {
    size_t low = 0;
    /* The steps depend only on the count, so the processor has no branch to guess. */
    for (size_t half; count; count = half) {
        half = count / 2;
        uint64_t found;
        prefetch((const char *)elements + (low + half / 2) * size);
        prefetch((const char *)elements + (low + count - half + half / 2) * size);
        memcpy(&found, (const char *)elements + (low + half) * size, sizeof found);
        low += (count - half) & -(size_t)(found <= addr);
    }
    return low;
}
