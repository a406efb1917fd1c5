/* Sums of samples: one count with its weight, and a run's profile, which is made of those. */
#pragma once
#include "base/map.h"
#include "base/vec.h"
#include "model/ids.h"

struct tally {
    uint64_t samples, weight;
};

static inline void tally_add(struct tally *sum, struct tally part) {
    sum->samples += part.samples;
    sum->weight += part.weight;
}

static inline double percent_of(uint64_t part, uint64_t whole) {
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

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
    struct tally *unfocused;            /* by event id: what --focus and --exclude left out */
};

/* Accepts NULL. */
void profile_destroy(struct profile *profile);
