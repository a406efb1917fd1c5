/* How far a run's figures can be trusted: sampling error, loss, and how whole its stacks are. */
#pragma once
#include "analysis/query/series.h"

/* Adds the tables "trust", in sentences, and "quality", in numbers with a row for each run. */
void quality_add(const struct series_set *set, struct report *report);
