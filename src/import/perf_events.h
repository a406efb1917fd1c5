/* The attributes of a perf.data file as the model's events. */
#pragma once
#include "import/perf_meta.h"

/* False for attributes that cannot give samples: perf's dummy event, and hardware traces. */
bool perf_events_is_sampled(const struct perf_meta *meta, uint32_t attr);
/* Adds a new event, named as the file names it or else from the attribute. */
event_id perf_events_add(struct perf_meta *meta, uint32_t attr);
/* Fills in what the attributes say of the origin: stacks, switches and, if need be, the processor
 * family. */
void perf_events_describe(struct perf_meta *meta);
