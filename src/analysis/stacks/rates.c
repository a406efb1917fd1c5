#include "analysis/stacks/rates.h"

#include <math.h>

/* Each lists the spellings of an event, perf's and OProfile's, between spaces. */
#define CYCLES " cycles cpu-cycles cpu_cycles cpu_clk_unhalted "
#define INSTRUCTIONS " instructions inst_retired retired_instructions "
#define CACHE_MISSES " cache-misses llc_misses "

static const struct formula {
    const char *key, *title, *above, *below;
    double factor;
} formulas[] = {
    {"ipc", "IPC", INSTRUCTIONS, CYCLES, 1},
    {"cache_miss_percent", "cache miss %", CACHE_MISSES, " cache-references llc_refs ", 100},
    {"branch_miss_percent", "branch miss %", " branch-misses br_misp_retired br_mis_pred ",
     " branches branch-instructions br_inst_retired br_pred ", 100},
    {"l1d_miss_percent", "L1d miss %", " l1-dcache-load-misses l1d_cache_refill ",
     " l1-dcache-loads l1d_cache ", 100},
    {"llc_miss_percent", "LLC miss %", " llc-load-misses ", " llc-loads ", 100},
    {"dtlb_miss_percent", "dTLB miss %", " dtlb-load-misses ", " dtlb-loads ", 100},
    {"cache_misses_per_1000_instructions", "cache MPKI", CACHE_MISSES, INSTRUCTIONS, 1000},
};

/* Whether a word of the event's name, as in cycles:u or cpu_core/cycles/, is among `spellings`. */
static bool is_spelled(const struct series_set *set, const struct series *series,
                       const char *spellings) {
    const char *name = dict_event_name(set->runs[series->run]->dict, series->event);
    while (*name) {
        int length = (int)strcspn(name, ":/,");
        AUTO_FREE char *word = xasprintf(" %.*s ", length, name);
        if (strcasestr(spellings, word))
            return true;
        name += length + (name[length] != '\0');
    }
    return false;
}

static bool are_comparable(const struct series *a, const struct series *b) {
    return a->run == b->run &&
           !((a->info->flags ^ b->info->flags) & (EVENT_NO_KERNEL | EVENT_NO_USER));
}

static void find_in_run(const struct series_set *set, size_t run, const struct formula *formula,
                        rate_list *ret) {
    vec_each (above, &set->all) {
        if (above->run != run || !is_spelled(set, above, formula->above))
            continue;
        vec_each (below, &set->all) {
            if (!are_comparable(above, below) || !is_spelled(set, below, formula->below))
                continue;
            vec_push(ret,
                     (struct rate){formula->key, formula->title, formula->factor,
                                   (size_t)(above - set->all.at), (size_t)(below - set->all.at)});
            return;
        }
    }
}

void rates_find(const struct series_set *set, rate_list *ret) {
    for (size_t run = 0; run < set->run_count; run++)
        for (size_t i = 0; i < COUNT_OF(formulas); i++)
            find_in_run(set, run, &formulas[i], ret);
}

double rate_value(const struct rate *rate, const struct series_set *set,
                  const struct tally *tallies) {
    if (tallies[rate->below].samples < RATE_LEAST_SAMPLES)
        return NAN;
    double above = (double)tallies[rate->above].weight * event_scale(set->all.at[rate->above].info);
    double below = (double)tallies[rate->below].weight * event_scale(set->all.at[rate->below].info);
    return rate->factor * above / below;
}
