/* One run's samples by who took them, when, in what call path and of what event, in a bounded
 * number of cells. As it fills up, its bins grow wider and threads merge into their processes,
 * nodes and run. Sums over all of it stay exact. */
#pragma once
#include "analysis/categories/breakdown.h"
#include "html/time_bins.h"

struct histogram_cell {
    struct {
        uint32_t row; /* of the breakdown; 0 for a thread that has none */
        uint32_t bin, series, path;
    } key;
    struct tally tally;
};

struct histogram {
    const struct breakdown *breakdown; /* borrowed */
    struct time_bins bins;
    enum breakdown_level level; /* the finest that the cells tell apart */
    size_t limit;
    uint32_t *row_of_thread;
    MAP(struct histogram_cell) cells;
    VEC(struct histogram_cell) waiting; /* added together, so that their waits for memory overlap */
};

/* Starts as fine as `bins` and `level`. `samples` is about how many will come. */
void histogram_init(struct histogram *histogram, const struct breakdown *breakdown,
                    struct time_bins bins, enum breakdown_level level, uint64_t samples,
                    size_t limit);
void histogram_deinit(struct histogram *histogram);

void histogram_add_sample(struct histogram *histogram, const struct record *sample, uint32_t series,
                          uint32_t path);
/* Weighs an interval by its nanoseconds. It counts as one sample, where it starts. */
void histogram_add_interval(struct histogram *histogram, thread_id thread, uint64_t from_ns,
                            uint64_t to_ns, uint32_t series, uint32_t path);
/* Sorts the cells by row, series, bin and path. Nothing may be added afterwards. */
void histogram_finish(struct histogram *histogram);
