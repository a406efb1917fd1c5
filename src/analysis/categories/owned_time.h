/* Each thread's time by who owns it. A run keeps this, so all the tables by category that a command
 * needs cost one pass, which also makes the run's profile. */
#pragma once
#include "analysis/categories/cpu_time.h"

struct owned_time {
    const struct owner *owners; /* by stack id; they last as long as the run */
    struct cpu_time time;
    /* A stand-in is the first of the stacks that have its owner and MPI call, and match the filter
     * alike. */
    time_shares shares;
};

/* Borrowed from the run, which is always seen with the same rules. */
MUST_CHECK struct error *owned_time_of(struct run *run, const struct category_rules *rules,
                                       enum attribution attribution, const struct owned_time **ret);
