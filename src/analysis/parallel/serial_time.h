/* The time for which a main thread works while no other thread of its process does. It goes by the
 * samples in slices of time, so it needs no runtime, stacks or switch records, and threads that
 * take turns on one CPU still work together. */
#pragma once
#include "analysis/categories/breakdown.h"

/* Adds to `ret_weights`, by thread id, for the main threads of the processes in `wanted`. */
MUST_CHECK struct error *serial_time_find(struct run *run, const struct breakdown *breakdown,
                                          const bool *wanted, uint64_t *ret_weights);
