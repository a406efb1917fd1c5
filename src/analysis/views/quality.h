/* How far a run's figures can be trusted: sampling error, loss, and how whole its stacks are. */
#pragma once
#include "analysis/query/series.h"

/* Adds the tables "trust", in sentences, and in numbers "event_quality", with a row for each
 * series, and "quality", with a row for each run's main event and its counters. */
MUST_CHECK struct error *quality_add(const struct series_set *set, struct report *report);
