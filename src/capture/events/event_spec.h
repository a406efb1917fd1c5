/* Events as users spell them: perf's `cycles:u`, `page-faults/period=10/`, `cpu/event=0x3c/`,
 * `r01c2`, `{a,b}` and `sched:sched_switch`, libpfm's `NAME:MASK`, and OProfile's
 * `CPU_CLK_UNHALTED:1000000:0:1:1`. */
#pragma once
#include "capture/events/pmu.h"

/* Appends the requests for each event of a comma-separated list, and each GROUP:NAME to
 * `tracepoints`. A request that names no period or frequency has neither. */
MUST_CHECK struct error *event_spec_parse(const char *list, const pmu_list *pmus,
                                          request_list *requests, owned_text_list *tracepoints);
/* The same for several lists, with this machine's PMUs. */
MUST_CHECK struct error *event_spec_parse_here(const text_list *lists, request_list *requests,
                                               owned_text_list *tracepoints);
