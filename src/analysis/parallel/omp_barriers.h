/* The stretches of code that barriers divide an OpenMP region into.
 *
 * All threads of a team run the same function, so the order of its code says between which barriers
 * a sample fell, also for a thread that never waits. A barrier counts if any thread was seen in it.
 */
#pragma once
#include "analysis/parallel/omp_stacks.h"

/* By stack id, to be freed: a number for each stretch, and 0 under no function with a barrier. */
uint32_t *omp_stretches_find(const struct dict *dict, const struct omp_place *places);
