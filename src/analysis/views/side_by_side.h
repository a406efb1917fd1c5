/* Several runs in a view that knows only one. Each run gets its own tables, and those of one key
 * become one: rows that have a `samples` array are matched by their other cells, and all others
 * follow one another under a first column `run`. */
#pragma once
#include "analysis/query/options.h"

typedef struct error *(*view_builder)(struct run *run, const struct view_options *options,
                                      struct report *report);

/* `report` already describes the runs. A single run goes straight to `build`. */
MUST_CHECK struct error *side_by_side(view_builder build, struct run *const *runs, size_t run_count,
                                      const struct view_options *options, struct report *report);
