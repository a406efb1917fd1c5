/* A distribution of durations in bounded memory. It keeps every value up to LATENCY_EXACT of them,
 * and from then on counts them in buckets so narrow that a percentile is within 0.4 %.
 * All zeroes is empty. */
#pragma once
#include "base/vec.h"

enum {
    LATENCY_EXACT = 4096,
};

struct latency {
    uint64_t count, total_ns, min_ns, max_ns;
    u64_list cells; /* the durations, or once there are too many, the counts of the buckets */
};

void latency_deinit(struct latency *latency);
void latency_add(struct latency *latency, uint64_t ns);
void latency_merge(struct latency *sum, const struct latency *part);

/* By nearest rank: the least duration that `percent` of them do not exceed. 0 when empty. */
uint64_t latency_percentile_ns(const struct latency *latency, unsigned percent);
/* Fills `ret` with the count for each power of two from the shortest duration to the longest, and
 * returns where the first begins. Durations of 0 count as 1 ns. */
uint64_t latency_octaves(const struct latency *latency, u64_list *ret);
