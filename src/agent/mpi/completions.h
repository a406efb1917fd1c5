/* Calls that start, complete or free requests. */
#pragma once
#include "agent/mpi/call.h"

int completions_call(const struct call *call, mpi_function next, word *arguments, uint64_t *site);
