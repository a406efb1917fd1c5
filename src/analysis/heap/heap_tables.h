/* A run's heap in a report. */
#pragma once
#include "analysis/heap/heap_usage.h"
#include "analysis/query/options.h"

/* The table "heap", with the totals and the peak, and a finding for each caller that keeps growing.
 */
void heap_add_totals(const struct heap_usage *usage, const struct run *run, struct report *report);
/* A row for each caller, those with most at the peak first. */
struct table *heap_add_callers(const struct heap_usage *usage, const struct run *run,
                               const struct view_options *options, const char *key,
                               struct report *report);
/* The table "history", which text leaves out. */
void heap_add_history(const struct heap_usage *usage, const struct run *run, struct report *report);

/* The first two, if the heap was recorded. */
MUST_CHECK struct error *heap_add_summary(struct run *run, const struct view_options *options,
                                          struct report *report);
