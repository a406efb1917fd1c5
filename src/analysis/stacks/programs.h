/* What ran: the samples by the name of the process. */
#pragma once
#include "analysis/query/series.h"

/* Adds the table "programs". */
struct table *programs_add(const struct series_set *set, const struct view_options *options,
                           struct report *report);
