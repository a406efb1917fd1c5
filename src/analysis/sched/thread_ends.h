/* Which thread or child a wait that was not seen was for: the one that ended as it did. */
#pragma once
#include "analysis/sched/thread_states.h"

struct thread_end {
    uint64_t family; /* those who could wait for it */
    uint64_t time_ns;
    thread_id thread;
};

/* All zeroes is empty. */
struct thread_ends {
    bool is_built;
    VEC(struct thread_end) sorted;
};

void thread_ends_deinit(struct thread_ends *ends);
/* A thread of the sleeper's process, or with `is_child` the first of a child's; 0 if none ended. */
thread_id thread_ends_find(struct thread_ends *ends, const struct dict *dict,
                           const struct thread_interval *sleep, bool is_child);
