/* A run's samples summed by stack and event, and by thread. Made in one pass, then shared by every
 * view that needs neither time nor the stacks of each thread. */
#pragma once
#include "analysis/query/run.h"

/* Borrowed from the run. */
MUST_CHECK struct error *profile_of(struct run *run, const struct profile **ret);
/* For what shows one event: the first chosen one that has samples, else the first. The run must
 * have a chosen event. */
event_id profile_main_event(const struct run *run, const struct profile *profile);
