/* What every report says about a run before its tables: what was measured, and what is missing. */
#pragma once
#include "analysis/report.h"

/* Both need the run's profile to have been made. `label` is NULL unless there are several runs. */
void heading_add_lines(struct report *report, const struct run *run, const char *label);
void heading_add_warnings(struct report *report, const struct run *run, const char *label);
