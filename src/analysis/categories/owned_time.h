/* Each thread's time by who owns it. A run keeps this, so all the tables by category that a command
 * needs cost one pass, which also makes the run's profile. */
#pragma once
#include "analysis/categories/cpu_time.h"

struct owned_share {
    struct {
        thread_id thread;
        stack_id stack; /* the first of those that have its owner and match the filter alike */
        uint32_t is_unseen;
    } key;
    uint64_t weight;
};

struct owned_time {
    const struct owner *owners; /* by stack id; they last as long as the run */
    struct cpu_time time;
    MAP(struct owned_share) shares;
};

/* Borrowed from the run, which is always seen with the same rules. */
MUST_CHECK struct error *owned_time_of(struct run *run, const struct category_rules *rules,
                                       enum attribution attribution, const struct owned_time **ret);
