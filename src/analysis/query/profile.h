/* A run's samples summed by stack and event, and by thread. Made in one pass, then shared by every
 * view that needs neither time nor the stacks of each thread. */
#pragma once
#include "analysis/query/scan.h"

/* Borrowed from the run. */
MUST_CHECK struct error *profile_of(struct run *run, const struct profile **ret);
/* For what shows one event: the first chosen one that has samples, else the first. The run must
 * have a chosen event. */
event_id profile_main_event(const struct run *run, const struct profile *profile);

/* For a caller that makes a folding pass over the samples anyway: if the run has no profile yet, it
 * gets one from that pass. */
struct profile_maker {
    struct scan scan;
    struct profile *profile; /* NULL if the run has one */
    bool hides_functions;
    /* Where each entry is, plus 1. Most stacks and threads have samples of one event only, and need
     * no hashing. */
    u32_list stack_places, thread_places;
    MAP(struct other_place {
        struct {
            stack_id stack;
            event_id event;
        } key;
        uint32_t place;
    }) other_places;
};

/* Begins `scan`. Give each of its samples to profile_maker_add. */
void profile_maker_begin(struct profile_maker *maker, struct run *run);
void profile_maker_add(struct profile_maker *maker, const struct record *sample);
MUST_CHECK struct error *profile_maker_end(struct profile_maker *maker);
