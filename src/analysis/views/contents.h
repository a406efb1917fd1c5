/* What an input holds, as `sonde info` shows it: no profile, but its recorders, records and files.
 */
#pragma once
#include "analysis/query/report.h"

/* Adds the tables "rows" (one for each recorder), "contents", "counters" and "images". */
MUST_CHECK struct error *contents_describe(struct run *run, struct report *report);
