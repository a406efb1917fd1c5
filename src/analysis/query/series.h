/* A series is one chosen event of one run: a pair of columns in a table of functions. Series are
 * numbered as a report's `events` are: run by run, each in recording order. */
#pragma once
#include "analysis/query/options.h"

struct series {
    size_t run;
    event_id event;
    const struct event *info;
    struct tally total;
};

struct series_set {
    struct run *const *runs; /* borrowed */
    size_t run_count;
    VEC(struct series) all;
    u32_list *of_event; /* by run, then by event id: the series of a chosen event */
};

/* Call series_deinit afterwards, also on failure. */
MUST_CHECK struct error *series_init(struct series_set *set, struct run *const *runs,
                                     size_t run_count);
void series_deinit(struct series_set *set);

/* In these, `tallies` has one entry for each series. */
static inline void series_add(const struct series_set *set, struct tally *sums,
                              const struct tally *tallies) {
    for (size_t i = 0; i < set->all.count; i++)
        tally_add(&sums[i], tallies[i]);
}

static inline bool series_any(const struct series_set *set, const struct tally *tallies) {
    for (size_t i = 0; i < set->all.count; i++)
        if (tallies[i].samples)
            return true;
    return false;
}

double series_largest_percent(const struct series_set *set, const struct tally *tallies);
/* What rows are sorted by: the first event's share, summed over the runs. The other events only
 * break ties. */
double series_rank(const struct series_set *set, const struct tally *tallies);
/* Adds a samples and a percent cell for each series. */
void series_add_cells(const struct series_set *set, const struct tally *tallies,
                      struct table *table);
