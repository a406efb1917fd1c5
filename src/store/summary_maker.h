/* Makes a summary (see model/summary.h) of any sources, summaries among them. Sums and the choice
 * of the slowest ranks are associative, so stages give what one step gives.
 *
 * A rank is as slow as its thread with the most work. A source that is no summary needs that work
 * in its threads, and must give its derived events and RECORD_UNSEEN itself. */
#pragma once
#include "model/source.h"

struct summary_maker;

/* `kept_ranks` is 1 or more. */
struct summary_maker *summary_maker_create(size_t kept_ranks);
/* Accepts NULL. */
void summary_maker_destroy(struct summary_maker *maker);

/* `more` has further records in the ids of the source. */
MUST_CHECK struct error *summary_maker_add(struct summary_maker *maker, struct source *source,
                                           const struct batch *more);
/* Call it once, after adding one source or more. The caller destroys the result. */
struct source *summary_maker_finish(struct summary_maker *maker);
