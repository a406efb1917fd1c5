/* What every report says about a run before its tables: what was measured, and what is missing. */
#pragma once
#include "analysis/query/report.h"

/* Adds a run's heading, events, loss and warnings. `among_several` labels them with the run. */
MUST_CHECK struct error *heading_describe_run(struct report *report, struct run *run,
                                              bool among_several);
