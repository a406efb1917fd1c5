/* The table of the views `phases` and `regions`. */
#pragma once
#include "analysis/query/options.h"

MUST_CHECK struct error *phase_table_add(struct run *run, const struct view_options *options,
                                         bool only_regions, struct report *report);
