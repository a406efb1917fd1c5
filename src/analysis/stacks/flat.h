/* The flat profile: each function's or image's own samples, in every series. */
#pragma once
#include "analysis/query/series.h"
#include "analysis/query/symbol_index.h"
#include "analysis/table/ranking.h"

struct flat {
    struct series_set series;
    struct symbol_index symbol_index;
    VEC(struct tally) tallies; /* see flat_tallies */
    ranking order;             /* the symbol index ids that pass the filter, heaviest first */
    bool is_inclusive;
};

/* Call flat_deinit afterwards, also on failure. */
MUST_CHECK struct error *flat_init(struct flat *flat, struct run *const *runs, size_t run_count,
                                   enum symbol_index_grain grain);
/* The same with the samples of callees, as inclusive_cost.h counts them. */
MUST_CHECK struct error *flat_init_inclusive(struct flat *flat, struct run *const *runs,
                                             size_t run_count, enum symbol_index_grain grain,
                                             bool no_inlines);
void flat_deinit(struct flat *flat);

/* One for each series. */
static inline const struct tally *flat_tallies(const struct flat *flat, uint32_t id) {
    return &flat->tallies.at[id * flat->series.all.count];
}

/* Adds a table with a row for each entry that reaches the threshold: a samples and percent pair
 * for each series, the rates that the events allow, the image, and the function if there is one. */
struct table *flat_add_table(const struct flat *flat, const struct view_options *options,
                             const char *key, const char *title, struct report *report);
