/* Strong scaling: runs of one problem on different numbers of threads, against the first. A run's
 * time is its wall time, and a function's is its own time in its slowest thread. Efficiency is the
 * speed-up over the growth in working threads (see balance.h). */
#pragma once
#include "analysis/query/options.h"
#include "analysis/query/symbol_index.h"

struct scaling_point {
    double seconds, speedup, efficiency; /* NaN where they have no meaning */
};

struct scaling_run {
    size_t processes, threads; /* that work */
    double cpu_seconds;
    struct scaling_point point;
};

struct scaling_function {
    const char *image, *symbol; /* borrowed from the symbol index */
    double most_percent;        /* its highest coverage */
    struct scaling_point *runs; /* one for each */
};

struct scaling {
    struct symbol_index symbol_index;
    VEC(struct scaling_run) runs;
    VEC(struct scaling_function) functions; /* by coverage */
};

/* Adds notes on how times were found to `report`. Deinitialise also on failure. */
MUST_CHECK struct error *scaling_init(struct scaling *scaling, struct run *const *runs,
                                      size_t run_count, const struct view_options *options,
                                      struct report *report);
void scaling_deinit(struct scaling *scaling);
