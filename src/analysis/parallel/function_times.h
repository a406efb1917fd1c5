/* How each function's own time is spread over a run's threads. Memory follows the number of
 * functions plus the number of threads, as a thread is summed up as soon as its last sample is in.
 */
#pragma once
#include "analysis/parallel/balance.h"
#include "analysis/parallel/function_weights.h"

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

struct top_functions {
    uint32_t count;
    struct function_weight top[TOP_FUNCTIONS]; /* heaviest first, and then by key */
};

void top_functions_offer(struct top_functions *functions, struct function_weight function);

struct function_times {
    VEC(struct function_time) functions; /* heaviest first; those that the filter chooses */
    struct top_functions *threads;       /* by thread id */
};

/* Is shown each thread's functions once they are complete and summed. */
struct function_listener {
    void (*close)(struct function_listener *listener, thread_id thread,
                  const struct function_weights *functions);
};

struct function_maker {
    struct function_times *times;
    const struct run *run;
    const struct cpu_time *time;
    const symbol_id *counts_as;         /* by symbol id: the symbol that gets its time; or NULL */
    struct function_listener *listener; /* may be NULL */
    size_t worker_count;
    struct open_thread *threads;
    function_sums sums;
};

/* For a caller that makes a pass anyway. Give it each sample that the filter wants. */
void function_maker_begin(struct function_maker *maker, const struct run *run,
                          const struct cpu_time *time, const struct balance *balance);
void function_maker_add(struct function_maker *maker, const struct record *sample);
struct function_times *function_maker_end(struct function_maker *maker);
/* Or this makes the pass, and ends the maker also on failure. */
MUST_CHECK struct error *function_maker_run(struct function_maker *maker, struct run *run,
                                            struct function_times **ret);

/* Accepts NULL. It also names the memo of a run, whose variant is the attribution. */
void function_times_destroy(void *times);
