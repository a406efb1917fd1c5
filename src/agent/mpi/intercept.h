/* What every wrapper does. Both MPI_NAME and PMPI_NAME are wrapped, because Fortran's bindings call
 * either. Only the outermost call counts, so those that MPI or another tool makes within it do not.
 */
#pragma once
#include "agent/mpi/call.h"

struct arguments {
    word at[CALL_WORDS];
};

int intercept_call(struct call *call, bool is_profiling_name, struct arguments *arguments,
                   const void *caller);

/* A Fortran binding only tells the C function that it calls where the program called from. */
struct binding {
    const char *name;
    mpi_function next;
};

int intercept_binding(struct binding *binding, const struct arguments *arguments,
                      const void *caller);
