/* The cost of each function or image together with all that it calls. A sample counts once for
 * each, however often it stands in the stack. Time is linear in the number of stacks. */
#pragma once
#include "analysis/query/significance.h"
#include "analysis/query/symbol_index.h"

typedef VEC(struct measure) measure_list;

/* `own` is by stack id of the index's run `run`, and is used up. `ret` is by the index's ids, and
 * gets the entries that --image and --symbol choose. Inlined functions count unless `no_inlines`,
 * but only in images that have lines in every run, lest they seem to come and go. Returns the
 * samples under any chosen entry. */
struct measure inclusive_cost_sum(struct symbol_index *index, size_t run, bool no_inlines,
                                  struct measure *own, measure_list *ret);
