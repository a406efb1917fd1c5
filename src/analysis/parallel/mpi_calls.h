/* MPI time by the call that the program made, across ranks. The call is the outermost frame that
 * is named like one, in any binding: PMPI_Allreduce and mpi_allreduce_ are both MPI_Allreduce. */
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

/* `owners` are by ATTRIBUTE_OWNER. Deinitialise also on failure. */
MUST_CHECK struct error *mpi_calls_init(struct mpi_calls *calls, struct run *run,
                                        const struct owner *owners);
void mpi_calls_deinit(struct mpi_calls *calls);

/* By stack id, to be freed: the call that it is in, as an id in `names`; 0 for none. */
uint32_t *mpi_calls_by_stack(struct strtab *names, const struct dict *dict,
                             const struct owner *owners);
