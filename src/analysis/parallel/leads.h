/* Main threads that lead workers and are none themselves: they set up, wait while the others work,
 * and perhaps go on afterwards. The others are the threads and forks of the same program and rank.
 *
 * It goes by the order of samples, so it needs no runtime, stacks or switch records, and holds when
 * threads take turns on one CPU: a main thread is alone during a long row of its own samples. */
#pragma once
#include "analysis/categories/breakdown.h"

/* By thread id, to be freed also on failure: the row of the thread's lead, which for a lead is its
 * own; else 0. A lead does less than `least_share` of the slowest other's work beside them. */
MUST_CHECK struct error *leads_find(struct run *run, const struct breakdown *breakdown,
                                    double least_share, uint32_t **ret);
