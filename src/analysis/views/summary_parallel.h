/* The summary's part on kinds of work and on parallel efficiency. */
#pragma once
#include "analysis/query/options.h"

/* Adds the tables "categories", "speedups" (a record) and "findings" (see findings.h). */
MUST_CHECK struct error *summary_add_categories(struct run *run, const struct view_options *options,
                                                struct report *report);
