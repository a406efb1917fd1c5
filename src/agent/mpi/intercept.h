/* What every wrapper does. Both MPI_NAME and PMPI_NAME are wrapped, because Fortran's bindings call
 * either. Only the outermost call counts, so those that MPI or another tool makes within it do not.
 */
#pragma once
#include "agent/interpose.h"
#include "agent/mpi/call.h"

/* An error handler may leave a call by an exception or longjmp. So a call is known to be within
 * another by the depth of the stack, which is right again at the next call from further out. */
extern PER_THREAD struct intercepting {
    uintptr_t outer_frame; /* 0 outside MPI */
    const void *fortran_caller;
} intercepting;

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
