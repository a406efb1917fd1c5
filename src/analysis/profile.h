/* A run's samples summed by stack and event, and by thread. Made in one pass, then shared by every
 * view that needs neither time nor the stacks of each thread. */
#pragma once
#include "analysis/run.h"

struct profile_entry {
    struct {
        stack_id stack;
        event_id event;
    } key;
    struct tally tally;
};

struct profile_thread {
    struct {
        thread_id thread;
        event_id event;
    } key;
    struct tally tally;
};

struct profile {
    VEC(struct profile_entry) entries;  /* not yet narrowed by the run's stack_match */
    MAP(struct profile_thread) threads; /* of the samples in the functions that the filter chose */
    struct tally *totals;               /* by event id: what percentages are of */
    struct tally *idle;                 /* by event id: idle samples that were left out */
};

/* Borrowed from the run. */
MUST_CHECK struct error *profile_of(struct run *run, const struct profile **ret);
/* For what shows one event: the first chosen one that has samples, else the first. The run must
 * have a chosen event. */
event_id profile_main_event(const struct run *run, const struct profile *profile);
/* For the run alone to call. Accepts NULL. */
void profile_destroy(struct profile *profile);
