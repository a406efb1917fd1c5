/* A run's time, divided into equal bins whose number is a power of two. */
#pragma once
#include <stdint.h>

#include "base/extremes.h"

struct time_bins {
    uint64_t start_ns, width_ns;
    uint32_t count;
};

/* A moment outside the run falls in the nearest bin. */
static inline uint32_t time_bin(const struct time_bins *bins, uint64_t time_ns) {
    uint64_t bin = (MAX(time_ns, bins->start_ns) - bins->start_ns) / bins->width_ns;
    return (uint32_t)MIN(bin, bins->count - 1);
}

/* Takes what lies in one bin from the front of an interval, and returns its length. */
static inline uint64_t time_bins_take(const struct time_bins *bins, uint64_t *from_ns,
                                      uint64_t to_ns, uint32_t *bin) {
    *bin = time_bin(bins, *from_ns);
    uint64_t edge_ns = bins->start_ns + (*bin + 1) * bins->width_ns;
    uint64_t ns = (*bin + 1 < bins->count ? MIN(to_ns, edge_ns) : to_ns) - *from_ns;
    *from_ns += ns;
    return ns;
}
