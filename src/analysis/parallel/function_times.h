/* How each function's own time is spread over a run's threads. Memory follows the number of
 * functions plus the number of threads, as a thread is summed up as soon as its last sample is in.
 */
#pragma once
#include "analysis/parallel/balance.h"

enum {
    TOP_FUNCTIONS = 10,
};

/* Seconds over a set of threads or ranks. */
struct time_spread {
    uint64_t weight;
    uint32_t count; /* of those that had any */
    double min_seconds, max_seconds, sum_seconds;
    thread_id slowest;
};

void time_spread_add(struct time_spread *spread, thread_id thread, uint64_t weight, double seconds);

struct function_time {
    symbol_id symbol;
    /* Over the threads that ran it and the workers that did not, which count as zero. */
    struct time_spread spread;
    double mean_seconds;
    uint32_t workers; /* that ran it */
};

struct function_weight {
    symbol_id key;
    uint64_t weight;
};

struct thread_functions {
    uint32_t count;
    struct function_weight top[TOP_FUNCTIONS]; /* heaviest first */
};

struct function_times {
    VEC(struct function_time) functions; /* heaviest first; those that the filter chooses */
    struct thread_functions *threads;    /* by thread id */
};

/* `counts_as`, unless NULL, gives for each symbol id the symbol that gets its time.
 * Deinitialise also on failure. */
MUST_CHECK struct error *function_times_init(struct function_times *times, struct run *run,
                                             const struct cpu_time *time,
                                             const struct balance *balance,
                                             const symbol_id *counts_as);
void function_times_deinit(struct function_times *times);
