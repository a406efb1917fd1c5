/* The events heap-allocated, heap-live and heap-peak. They are worked out when a recording is read,
 * so that one which was cut short has them too. A sample of the last two has the time of the end or
 * of the peak, and the stack that allocated its block. */
#pragma once
#include "model/source.h"

/* If the heap was recorded, replaces `*source` by one that also has these events, and owns it. */
MUST_CHECK struct error *heap_events_add(struct source **source);
