/* Time off the CPU, by thread, by the stack where the thread left it, by what it waited for, and by
 * who woke it.
 * A sleep ends at its wake-up; the wait for a CPU that follows has the same stack and is runnable.
 * For an off-CPU flame graph, weigh each entry's `comm` and `stack` by `durations.total_ns`. */
#pragma once
#include "analysis/query/run.h"
#include "analysis/sched/deadlocks.h"
#include "analysis/table/latency.h"

struct wait {
    struct wait_key {
        thread_id thread;
        string_id comm;
        enum thread_state state;
        stack_id stack;  /* 0 if none was taken */
        string_id waker; /* the name of the thread or interrupt; 0 if not known */
        struct cause cause;
    } key;
    uint64_t estimated_ns; /* the part whose cause was sampled: see sleeps.h */
    struct latency durations;
};

struct waits {
    MAP(struct wait) entries; /* not yet narrowed by the run's stack_match */
    u64_list running_ns;      /* by thread id: the rest of its time */
    uint64_t total_ns;
    uint64_t unknown_ns; /* left out, because switch records are missing */
    bool has_switches, has_sightings;
    struct deadlocks deadlocks; /* whatever the filter */
};

/* Borrowed from the run. */
MUST_CHECK struct error *waits_of(struct run *run, const struct waits **ret);
