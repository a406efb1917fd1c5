/* How each thread spent its life, and where it ran. From switch records, so it needs no privilege.
 * Follows the run's filter by thread, name, time and CPU. */
#pragma once
#include "analysis/query/run.h"
#include "analysis/sched/thread_states.h"

struct thread_activity {
    uint64_t ns[ACTIVITY_COUNT];
    uint64_t switching_ns;        /* a part of running, on no CPU in particular */
    uint64_t sleeps, preemptions; /* the times that it left a CPU; a yield is a preemption */
    uint64_t migrations;
    uint32_t cpus_used, home_cpu; /* home is where it ran longest */
    uint64_t home_ns;
};

struct cpu_use {
    struct {
        thread_id thread;
        uint32_t cpu;
    } key;
    uint64_t ns;
};

struct run_activity {
    struct thread_activity *threads; /* by thread id */
    MAP(struct cpu_use) cpus;
    bool has_switches, has_wakeups;
};

/* Borrowed from the run. */
MUST_CHECK struct error *run_activity_of(struct run *run, const struct run_activity **ret);

/* The percentage of its running time that a thread spent on its home CPU. */
static inline double thread_stability_percent(const struct thread_activity *thread) {
    uint64_t placed_ns = thread->ns[ACTIVITY_RUNNING] - thread->switching_ns;
    return thread->cpus_used ? percent_of(thread->home_ns, placed_ns) : 100;
}
