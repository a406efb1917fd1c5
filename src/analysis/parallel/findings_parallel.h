/* The findings about ranks and threads: short_run, slow_rank, serial_time, thread_imbalance,
 * oversubscription and unpinned_threads. A difference must be large, and beyond sampling noise. */
#pragma once
#include "analysis/parallel/balance.h"

MUST_CHECK struct error *findings_add_parallel(struct run *run, const struct breakdown *breakdown,
                                               const struct balance *balance,
                                               struct report *report);
