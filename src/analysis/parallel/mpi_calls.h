/* MPI time by the call that the program made, across ranks. */
#pragma once
#include "analysis/parallel/function_times.h"

struct mpi_call {
    const char *name;          /* "[no call]" for progress threads and for stacks that were cut */
    struct time_spread spread; /* over the ranks that use MPI; `slowest` is a thread of one */
    double mean_seconds;
};

struct mpi_calls {
    VEC(struct mpi_call) calls; /* heaviest first */
    struct strtab names;
};

/* Deinitialise also on failure. */
MUST_CHECK struct error *mpi_calls_init(struct mpi_calls *calls, struct run *run,
                                        const struct category_rules *rules);
void mpi_calls_deinit(struct mpi_calls *calls);
