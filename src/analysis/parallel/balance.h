/* Which threads share a run's work, and how much faster it could be.
 *
 * A thread's work is its time outside MPI, OMP, TBB and Pthread. Workers are the threads of the
 * ranks, or of the program that has the slowest thread, that live while that thread does. Helpers
 * that hardly run, such as MPI's progress threads, are not workers, nor are a JVM's compilers and
 * collectors. Nor is a main thread that only leads them (see leads.h): its time comes before or
 * after that of each. */
#pragma once
#include "analysis/categories/breakdown.h"
#include "analysis/sched/waits.h"

struct balance {
    VEC(const struct breakdown_row *) workers;               /* in the breakdown's order */
    double max_seconds, max_work_seconds, mean_work_seconds; /* each with that of its lead */
    const struct breakdown_row *lead; /* of the workers' leads, that with most work; or NULL */
    /* Whether the workers share one job, whose length they decide: they are ranks or a team, or
     * the threads of one busy process. A server's workers wait for their clients instead, and Go's
     * threads have no work of their own. */
    bool sets_pace;
    /* Speed-ups if the runtimes cost nothing, and if the work were also shared evenly. NaN when
     * there is no work or no time, or the workers do not set the pace. */
    double perfect_runtimes, perfect_balance;
};

/* A summary has no workers. Borrows the breakdown's rows. Deinitialise also on failure. */
MUST_CHECK struct error *balance_init(struct balance *balance, struct run *run,
                                      const struct breakdown *breakdown);
/* Time for which a worker is blocked outside the runtimes, as for input, stays in the run whatever
 * is done about them or the balance. This corrects the speed-ups for it. */
void balance_count_blocked(struct balance *balance, const struct breakdown *breakdown,
                           const struct waits *waits);
void balance_deinit(struct balance *balance);
