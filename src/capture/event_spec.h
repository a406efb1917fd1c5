/* Events as users spell them: perf's `cycles:u`, `page-faults/period=10/`, `r01c2`, `{a,b}` and
 * `sched:sched_switch`, and OProfile's `CPU_CLK_UNHALTED:1000000`. */
#pragma once
#include "base/error.h"
#include "capture/request.h"

/* Appends a request for each event of a comma-separated list, and each GROUP:NAME to `tracepoints`.
 * A request that names no period or frequency has neither. */
MUST_CHECK struct error *event_spec_parse(const char *list, request_list *requests,
                                          owned_text_list *tracepoints);
