/* The time for which threads were off their CPUs while the job ran: not before a thread's first
 * sample, nor in MPI_Init and MPI_Finalize, which sleep for the launcher. */
#pragma once
#include "analysis/parallel/phase.h"

struct stall {
    double sleeping_seconds, runnable_seconds, running_seconds;
};

/* How long the thread stood in line for a CPU, for each second that it ran. */
static inline double stall_crowding(const struct stall *stall) {
    return stall->running_seconds > 0 ? stall->runnable_seconds / stall->running_seconds : 0;
}

struct stalls {
    struct stall *threads;    /* by thread id */
    double any_sleep_seconds; /* during which at least one of the leading threads slept */
};

/* `is_lead` is by thread id. `is_outside` is by stack id, for those two calls. Deinitialise also on
 * failure. */
MUST_CHECK struct error *stalls_init(struct stalls *stalls, const struct phase_samples *samples,
                                     const bool *is_lead, const bool *is_outside);
void stalls_deinit(struct stalls *stalls);
