/* A run's heap by caller: what each allocated, held at the peak and left at the end, how sure those
 * figures are, whose memory keeps growing, and the history of the recorder with the highest peak.
 * It follows the filter by thread, name and function, but not by time.
 *
 * The caller is the innermost function outside the C, C++ and Fortran runtime libraries. */
#pragma once
#include <math.h>

#include "analysis/heap/heap_replay.h"
#include "analysis/query/run.h"

enum {
    HEAP_HISTORY_POINTS = 201, /* one is the peak */
};

struct heap_sum {
    double bytes, variance;
};

/* Half the width of its 95 % interval. */
static inline double heap_sum_error(struct heap_sum sum) {
    return 1.96 * sqrt(sum.variance);
}

struct heap_caller {
    symbol_id key;
    struct heap_sum sums[HEAP_MEASURES];
    double allocations;
    uint64_t growth_bytes; /* 0 unless its live memory keeps growing in some process */
    uint64_t growth_ns;    /* the longest time over which it did */
    double *history;       /* live bytes at each point; NULL if it has none there */
};

struct heap_point {
    uint64_t time_ns;
    double live_bytes, highest_bytes; /* the second is the most since the point before */
    double resident_bytes;            /* NaN if not known */
};

struct heap_usage {
    MAP(struct heap_caller) callers;
    struct heap_caller total;
    uint64_t interval;

    /* Of the recorder with the highest peak. */
    origin_id origin;
    struct heap_sum peak;
    uint64_t peak_ns, most_resident_bytes;
    struct heap_point history[HEAP_HISTORY_POINTS];
};

/* Starts from all zeroes, and needs heap_usage_deinit also on failure. */
MUST_CHECK struct error *heap_usage_init(struct heap_usage *usage, struct run *run);
void heap_usage_deinit(struct heap_usage *usage);
