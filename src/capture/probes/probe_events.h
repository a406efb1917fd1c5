/* Defines a plan's sites in tracefs, in as few events as will hold them.
 *
 * The sites of one event must have the same list of arguments. So each event has slots for as many
 * numbers of each size as any of its sites fetches, and a site fills those it does not need with a
 * constant. Only the number of strings, and being a return probe, make for another event.
 * Before Linux 5.4 each site needs an event of its own. */
#pragma once
#include "capture/probes/probe_plan.h"
#include "capture/probes/tracefs.h"

enum {
    LONE_SITE_LIMIT = 400, /* the kernel takes a twentieth of a second to release each event */
};

struct probe_event {
    uint32_t tracepoint_id;
    bool is_kernel_return;
    uint32_t site; /* its only one; or SITE_IN_PAYLOAD */
};

typedef VEC(struct probe_event) probe_event_list;

/* Sets the offset of every fetch in the plan, and appends the events. */
MUST_CHECK struct error *probe_events_define(struct probe_plan *plan, struct tracefs *tracefs,
                                             probe_event_list *ret);
