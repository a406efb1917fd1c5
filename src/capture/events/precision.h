/* How precise a sampled event can be. That one opens proves little: under some hypervisors, and for
 * some events such as cache-misses, a precise event opens and then never fires. */
#pragma once
#include "capture/events/request.h"

/* The highest precise_ip, up to the PMU's and to 2, that opens and is not shown to be silent by a
 * short trial on sonde itself. */
unsigned precision_choose(const struct event_request *request);
