/* What can be traced, as the table "rows" of a report. A NULL `pattern` lists everything. */
#pragma once
#include "analysis/query/report.h"

/* The SDT probes and the functions of a file, which is found as a probe's @FILE is. */
MUST_CHECK struct error *list_probes_of_file(struct report *report, const char *file,
                                             const char *pattern);
MUST_CHECK struct error *list_tracepoints(struct report *report, const char *pattern);
