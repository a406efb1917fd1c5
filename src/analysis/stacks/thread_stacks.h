/* A run's samples summed by thread and stack, for formats that label each stack with who ran it. */
#pragma once
#include "analysis/query/run.h"
#include "model/sample_sum.h"

/* Adds the stacks that pass the run's filter, --image and --symbol included. */
MUST_CHECK struct error *thread_stacks_add(sample_sum_map *stacks, struct run *run);
