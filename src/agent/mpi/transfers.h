/* Calls that move data. A collective's bytes are those that this rank brings to it; in a broadcast
 * and a scatter, those that it holds afterwards. */
#pragma once
#include "agent/mpi/call.h"

int transfers_call(const struct call *call, mpi_function next, word *arguments, uint64_t *site);
