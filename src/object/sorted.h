/* Binary search in a vector whose elements begin with an address, and are sorted by it. */
#pragma once
#include <stdint.h>
#include <string.h>

/* How many elements have an address at or below `addr`. */
#define sorted_count_upto(vec, addr) sorted_search((vec)->at, (vec)->count, sizeof *(vec)->at, addr)

static inline size_t sorted_search(const void *elements, size_t count, size_t size, uint64_t addr) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        uint64_t found;
        memcpy(&found, (const char *)elements + middle * size, sizeof found);
        if (found <= addr)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
