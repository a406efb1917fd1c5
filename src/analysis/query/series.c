#include "analysis/query/series.h"

#include "analysis/query/profile.h"

struct error *series_init(struct series_set *set, struct run *const *runs, size_t run_count) {
    *set = (struct series_set){.runs = runs, .run_count = run_count};
    set->of_event = xcalloc(run_count, sizeof *set->of_event);
    for (size_t run = 0; run < run_count; run++) {
        const struct profile *profile;
        TRY(profile_of(runs[run], &profile));
        const struct dict *dict = runs[run]->dict;
        vec_extend(&set->of_event[run], dict->events.count);
        vec_each (event, &runs[run]->events) {
            set->of_event[run].at[*event] = (uint32_t)set->all.count;
            vec_push(&set->all, (struct series){run, *event, &dict->events.at[*event],
                                                profile->totals[*event]});
        }
    }
    return NULL;
}

void series_deinit(struct series_set *set) {
    for (size_t run = 0; run < set->run_count; run++)
        vec_free(&set->of_event[run]);
    free(set->of_event);
    vec_free(&set->all);
}

double series_largest_percent(const struct series_set *set, const struct tally *tallies) {
    double largest = 0;
    for (size_t i = 0; i < set->all.count; i++)
        largest = MAX(largest, percent_of(tallies[i].weight, set->all.at[i].total.weight));
    return largest;
}

double series_rank(const struct series_set *set, const struct tally *tallies) {
    const double tie_breaker = 1e-12;
    double rank = 0;
    for (size_t i = 0; i < set->all.count; i++) {
        const struct series *series = &set->all.at[i];
        bool is_first = !i || series[-1].run != series->run;
        rank += percent_of(tallies[i].weight, series->total.weight) * (is_first ? 1 : tie_breaker);
    }
    return rank;
}

void series_add_cells(const struct series_set *set, const struct tally *tallies,
                      struct table *table) {
    for (size_t i = 0; i < set->all.count; i++) {
        table_int(table, (int64_t)tallies[i].samples);
        table_real(table, percent_of(tallies[i].weight, set->all.at[i].total.weight));
    }
}
