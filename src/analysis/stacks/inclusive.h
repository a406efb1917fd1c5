/* The columns that views of stacks share: for each series, the samples in and below a function,
 * and those in it alone. */
#pragma once
#include "analysis/query/series.h"

void inclusive_add_columns(const struct report *report, struct table *table);
/* `self` may be NULL. */
void inclusive_add_cells(const struct series_set *set, const struct tally *total,
                         const struct tally *self, struct table *table);
/* Says so if a run has no stacks to show. */
void inclusive_check_stacks(const struct series_set *set, struct report *report);
