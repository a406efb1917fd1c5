/* Strong scaling: runs of one problem on different numbers of threads, against the first. A run's
 * time is its wall time, and a function's is its own time in its slowest thread. Efficiency is the
 * speed-up over the growth in working threads (see balance.h). */
#pragma once
#include "analysis/query/options.h"

struct scaling_point {
    double seconds, speedup, efficiency; /* NaN where they have no meaning */
};

struct scaling_run {
    size_t processes, threads; /* that work */
    double cpu_seconds;
    struct scaling_point point;
};

/* Functions are matched by name and library, so the runs may be of different builds. */
struct scaling_function {
    const char *image, *symbol; /* borrowed from a run */
    double most_percent;        /* its highest coverage */
    struct scaling_point *runs; /* one for each */
};

struct scaling {
    VEC(struct scaling_run) runs;
    VEC(struct scaling_function) functions; /* by coverage */
};

/* Adds notes on how times were found to `report`. Deinitialise also on failure. */
MUST_CHECK struct error *scaling_init(struct scaling *scaling, struct run *const *runs,
                                      size_t run_count, const struct view_options *options,
                                      struct report *report);
void scaling_deinit(struct scaling *scaling);
