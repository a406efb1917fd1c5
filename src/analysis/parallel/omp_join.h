/* Continues each OpenMP worker's stack under the stack that opened its region, when a recording is
 * read.
 *
 * The link is the body or task that the worker runs: the opening thread is sampled in it too. If
 * that happens under several stacks, the time chooses among them, and the join is marked as guessed
 * unless the opener was seen to stay there. What only workers run joins the region that the opener
 * is seen to be in meanwhile. Any other stack starts with [unjoined]. */
#pragma once
#include "model/source.h"

/* If there are such stacks, replaces `*source` by one that owns it; also on failure. */
MUST_CHECK struct error *omp_join_stacks(struct source **source);
