/* The event `wall`: every thread's elapsed time by stack, running or not. It is worked out when a
 * recording is read, and only if it is asked for. Its samples look like those of a 1 kHz clock that
 * never stops, and are in time order only within a thread, and there only roughly. */
#pragma once
#include "analysis/query/filter.h"
#include "model/source.h"

#define WALL_EVENT_NAME "wall"

/* If the filter asks for it, replaces `*source` by one that also has this event, and owns it. */
MUST_CHECK struct error *wall_event_add(const struct filter *filter, struct source **source);
