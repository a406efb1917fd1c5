/* What threads did over time: for each bin, the weight of their samples by category and how long
 * they ran, waited for a CPU and slept. The threads with the most work get a strip each, and the
 * rest share the last. */
#pragma once
#include "analysis/categories/breakdown.h"
#include "analysis/sched/thread_states.h"
#include "html/time_bins.h"

struct strip {
    uint32_t row; /* of the breakdown; 0 in the shared strip */
    uint32_t threads;
    /* Amounts by bin, or NULL for none, of the categories' columns and then each `enum activity`.
     */
    uint64_t **layers;
};

struct strips {
    const struct breakdown *breakdown; /* borrowed */
    struct time_bins bins;
    VEC(struct strip) all; /* in the breakdown's order */
    uint32_t *of_thread;   /* by thread id: its strip plus one, or 0 if it has no time */
};

void strips_init(struct strips *strips, const struct breakdown *breakdown, struct time_bins bins,
                 size_t limit);
void strips_deinit(struct strips *strips);

void strips_add_sample(struct strips *strips, const struct record *sample, uint32_t column);
void strips_add_interval(struct strips *strips, const struct thread_interval *interval);

static inline size_t strips_layer_count(const struct strips *strips) {
    return strips->breakdown->column_count + ACTIVITY_COUNT;
}
