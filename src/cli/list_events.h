/* The events of this machine, as the table "rows" of a report. */
#pragma once
#include "analysis/query/report.h"

/* Without a `pattern`, the processor's own hundreds of events are left out. */
void list_events(struct report *report, const char *pattern);
