/* A run's samples summed by thread and stack, for formats that label each stack with who ran it. */
#pragma once
#include "analysis/query/run.h"
#include "model/sample_sum.h"

/* Hands over the stacks that pass the run's filter, --image and --symbol included. Sums are held
 * only in batches, so in a large run a key may come more than once. */
MUST_CHECK struct error *
thread_stacks_each(struct run *run, void (*take)(void *context, const struct sample_sum *sum),
                   void *context);
