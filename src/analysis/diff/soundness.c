#include "analysis/diff/soundness.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/stacks/census.h"
#include "analysis/table/units.h"
#include "model/coverage.h"
#include "model/origins.h"

#define LEAST_MISSING_PERCENT 5.0 /* less is like the variation between any two runs */

enum {
    LEAST_SAMPLES = 10,
};

struct trial {
    struct run *const *runs;
    const struct changes *changes;
    struct comparison comparison;
    double limit_percent;
};

static char *doubt_files(const struct trial *trial) {
    for (size_t side = 0; side < 2; side++) {
        const struct dict *dict = trial->runs[side]->dict;
        if (!(origins_whole(dict).flags & ORIGIN_COMPLETE) || dict->counters[COUNTER_BAD_CHUNKS] ||
            dict->counters[COUNTER_BAD_RECORDS])
            return xasprintf("%s is cut off or damaged; record it again", trial->runs[side]->label);
    }
    return NULL;
}

/* The highest among the ranks. */
static uint32_t exit_status_of(const struct dict *dict) {
    uint32_t status = 0;
    vec_each (origin, &dict->origins)
        status = MAX(status, origin->exit_status);
    return status;
}

static size_t missing_ranks(const struct dict *dict) {
    size_t expected = origins_whole(dict).rank_count;
    return expected - MIN(expected, dict->origins.count);
}

static char *doubt_jobs(const struct trial *trial) {
    const struct run *old = trial->runs[0], *new = trial->runs[1];
    if (origins_any_has(old->dict, ORIGIN_HAS_STATUS) &&
        origins_any_has(new->dict, ORIGIN_HAS_STATUS) &&
        exit_status_of(old->dict) != exit_status_of(new->dict))
        return xasprintf("the command of %s ended with status %u and that of %s with %u, so they "
                         "did not do the same work",
                         old->label, exit_status_of(old->dict), new->label,
                         exit_status_of(new->dict));
    if (missing_ranks(old->dict) != missing_ranks(new->dict) && !old->filter->ranks.count)
        return xasprintf("%s lacks %zu of its ranks and %s lacks %zu; choose the same with --rank",
                         old->label, missing_ranks(old->dict), new->label,
                         missing_ranks(new->dict));
    return NULL;
}

static const struct event *event_of(const struct trial *trial, size_t side) {
    return &trial->runs[side]->dict->events.at[trial->changes->events[side]];
}

static char *doubt_events(const struct trial *trial) {
    if ((event_of(trial, 0)->flags ^ event_of(trial, 1)->flags) & (EVENT_NO_KERNEL | EVENT_NO_USER))
        return xstrdup("the runs did not both sample kernel and user code, so their costs differ "
                       "for that reason too");
    for (size_t side = 0; side < 2; side++) {
        const struct run *run = trial->runs[side];
        uint64_t samples = run->profile->totals[trial->changes->events[side]].samples;
        if (samples < LEAST_SAMPLES)
            return xasprintf("%s has %" PRIu64 " sample%s of %s%s", run->label, samples,
                             plural(samples), trial->changes->event_name,
                             filter_chooses_records(run->filter) ? " that the filters leave"
                                                                 : "; run longer, or raise -F");
    }
    return NULL;
}

static bool has_symbol(const struct dict *dict, const struct filter *filter) {
    for (symbol_id symbol = 0; symbol < dict->symbols.count; symbol++)
        if (filter_matches_symbol(filter, dict, symbol))
            return true;
    return false;
}

static bool has_string(const struct dict *dict, const struct filter *filter) {
    for (string_id name = 0; name < strtab_count(&dict->strings); name++)
        if (filter_matches_name(&filter->comms, dict_text(dict, name)))
            return true;
    return false;
}

/* Each name for itself, as one that is mistyped would hide behind the others. */
static char *doubt_names(const struct trial *trial) {
    static const struct {
        const char *option;
        size_t offset;
        bool (*has)(const struct dict *dict, const struct filter *filter);
    } lists[] = {{"--symbol", offsetof(struct filter, symbols), has_symbol},
                 {"--image", offsetof(struct filter, images), has_symbol},
                 {"--comm", offsetof(struct filter, comms), has_string}};
    const char *given = (const char *)trial->runs[0]->filter;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        vec_each (name, (const owned_text_list *)(given + lists[i].offset)) {
            struct filter one = {0};
            *(owned_text_list *)((char *)&one + lists[i].offset) = (owned_text_list){name, 1};
            if (!lists[i].has(trial->runs[0]->dict, &one) &&
                !lists[i].has(trial->runs[1]->dict, &one))
                return xasprintf("%s %s matches nothing in either run", lists[i].option, *name);
        }
    return NULL;
}

static char *doubt_chosen(const struct trial *trial) {
    const uint64_t *count = trial->changes->total.count;
    if (count[0] >= LEAST_SAMPLES && count[1])
        return NULL;
    size_t side = count[0] >= LEAST_SAMPLES;
    return xasprintf("the chosen code has %" PRIu64 " sample%s in %s%s", count[side],
                     plural(count[side]), trial->runs[side]->label,
                     trial->comparison.inclusive ? ""
                                                 : "; --inclusive counts those of its callees too");
}

static char *doubt_callers(const struct trial *trial) {
    double cut_percent[2];
    for (size_t side = 0; side < 2 && trial->comparison.inclusive; side++) {
        const struct run *run = trial->runs[side];
        bool has_callers = false;
        vec_each (entry, &run->profile->entries)
            has_callers |= dict_stack_parent(run->dict, entry->key.stack) > STACK_TRUNCATED;
        if (!has_callers)
            return xasprintf("%s has no call stacks, so callers are not known", run->label);
        AUTO_FREE struct census *by_event = census_take(run);
        cut_percent[side] = census_percent(&by_event[trial->changes->events[side]], SHARE_CUT);
        if (side && fabs(cut_percent[1] - cut_percent[0]) > trial->limit_percent)
            return xasprintf("%.0f %% of the stacks of %s are cut and %.0f %% of those of %s, and "
                             "those count for none of their missing callers",
                             cut_percent[0], trial->runs[0]->label, cut_percent[1], run->label);
    }
    return NULL;
}

static double ratio(uint64_t part, uint64_t whole) {
    return percent_of(part, whole) / 100;
}

/* What the run would have had besides, for each sample that it has. */
static double missing_ratio(const struct trial *trial, size_t side) {
    const struct run *run = trial->runs[side];
    const struct event *event = event_of(trial, side);
    const uint64_t *counters = run->dict->counters;
    double missing = ratio(event->throttled_ns, event->running_ns);
    if (filter_chooses_records(run->filter))
        return missing;
    uint64_t samples = 0;
    vec_each (id, &run->events)
        samples += run->profile->totals[*id].samples;
    missing += ratio(counters[COUNTER_LOST_SAMPLES] + counters[COUNTER_BAD_LINES], samples);
    if (!filter_chooses_code(run->filter) && coverage_has_gap(run->dict))
        missing += ratio(counters[COUNTER_UNCLOCKED_NS], counters[COUNTER_TARGET_CPU_NS]);
    return missing;
}

static char *doubt_losses(const struct trial *trial) {
    const double *cost = trial->changes->total.cost;
    double missing[] = {missing_ratio(trial, 0), missing_ratio(trial, 1)};
    double shift = missing[1] * cost[1] - missing[0] * cost[0];
    if (100 * fabs(shift) <= trial->limit_percent * cost[0] * (1 + missing[0]))
        return NULL;
    size_t side = shift > 0;
    return xasprintf("%.0f %% of %s is in no sample, which is enough to change the result",
                     100 * missing[side] / (1 + missing[side]), trial->runs[side]->label);
}

static char *doubt_spans(const struct trial *trial) {
    uint64_t counts[2] = {0};
    vec_each (row, &trial->changes->rows)
        for (size_t side = 0; side < 2; side++)
            counts[side] += row->count[0] && row->count[1] ? row->count[side] : 0;
    if (!counts[0])
        return xstrdup("no span finished in both runs; record them with --probe or --sdt");
    for (size_t side = 0; side < 2; side++) {
        uint64_t lost = trial->runs[side]->dict->counters[COUNTER_LOST_SAMPLES];
        if (percent_of(lost, counts[side]) > trial->limit_percent)
            return xasprintf("%s lost %" PRIu64 " samples or hits", trial->runs[side]->label, lost);
    }
    return NULL;
}

typedef char *check(const struct trial *trial);

char *soundness_doubt(struct run *const runs[2], const struct changes *changes,
                      struct comparison comparison, double limit_percent) {
    static check *const of_spans[] = {doubt_files, doubt_jobs, doubt_spans, NULL};
    static check *const of_samples[] = {doubt_files,   doubt_jobs,   doubt_names,  doubt_events,
                                        doubt_callers, doubt_chosen, doubt_losses, NULL};
    struct trial trial = {runs, changes, comparison, fmax(limit_percent, LEAST_MISSING_PERCENT)};
    char *doubt = NULL;
    for (check *const *next = comparison.grain == DIFF_BY_SPAN ? of_spans : of_samples;
         *next && !doubt; next++)
        doubt = (*next)(&trial);
    return doubt;
}
