/* Calls that start, complete or free requests. */
#pragma once
#include "agent/mpi/call.h"

int completions_call(const struct call *call, mpi_function next, word *arguments, uint64_t *site);

/* For a request that has ended while only one thread can be in MPI. `status` is 0 if it failed. */
void completions_end(word handle, word status);
