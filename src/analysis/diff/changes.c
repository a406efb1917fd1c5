#include "analysis/diff/changes.h"

#include <math.h>

#include "analysis/categories/categories.h"
#include "analysis/query/profile.h"
#include "analysis/query/significance.h"
#include "analysis/query/symbol_index.h"
#include "analysis/spans/spans.h"
#include "analysis/stacks/inclusive_cost.h"

struct measure_pair {
    struct measure of[2];
};

struct sampled {
    struct run *const *runs;
    enum diff_grain grain;
    bool inclusive, no_inlines;
    event_id events[2];
    struct symbol_index symbol_index;
    struct categories categories;
    measure_list rows[2];
    struct measure_pair chosen, whole;
};

static void sampled_deinit(struct sampled *sampled) {
    symbol_index_deinit(&sampled->symbol_index);
    categories_deinit(&sampled->categories);
    vec_free(&sampled->rows[0]);
    vec_free(&sampled->rows[1]);
}

static bool is_same_event(const char *a, const char *b) {
    size_t length = strcspn(a, ":/");
    bool is_generic = !a[length] || a[length] == ':' || strchr(a, '=');
    return is_generic && length == strcspn(b, ":/") && !strncmp(a, b, length);
}

/* The old run's main event or the one asked for, and the same in the new run: by its name, or else
 * by that less its modifiers and period. */
static struct error *choose_events(struct sampled *sampled, const event_id *asked) {
    struct run *old = sampled->runs[0], *new = sampled->runs[1];
    if (!old->events.count)
        return error_new("%s has no sampled event; compare its probes with --by span", old->label);
    sampled->events[0] = asked ? *asked : profile_main_event(old, old->profile);
    const struct event *wanted = &old->dict->events.at[sampled->events[0]], *found = NULL;
    const char *name = dict_text(old->dict, wanted->key);
    vec_each (id, &new->events) {
        const struct event *event = &new->dict->events.at[*id];
        const char *other = dict_text(new->dict, event->key);
        bool may_differ = !found && !(wanted->flags & EVENT_TRACEPOINT);
        if (!strcmp(name, other) || (may_differ && is_same_event(name, other))) {
            found = event;
            sampled->events[1] = *id;
        }
    }
    if (!found)
        return error_new("%s has no event %s, which %s has; choose one of both with --event",
                         new->label, name, old->label);
    return NULL;
}

static void add_own_costs(struct sampled *sampled, size_t side, const struct measure *by_stack) {
    const struct run *run = sampled->runs[side];
    for (stack_id stack = 0; stack < run->dict->stacks.count; stack++) {
        symbol_id symbol = dict_stack_symbol(run->dict, stack);
        if (!by_stack[stack].samples || !run->symbol_chosen[symbol])
            continue;
        uint32_t row = sampled->grain == DIFF_BY_CATEGORY
                           ? sampled->categories.runs.at[side].columns[stack]
                           : symbol_index_id(&sampled->symbol_index, side, symbol);
        vec_extend(&sampled->rows[side], row + 1);
        measure_merge(&sampled->rows[side].at[row], by_stack[stack]);
        measure_merge(&sampled->chosen.of[side], by_stack[stack]);
    }
}

static struct error *measure_run(struct sampled *sampled, size_t side) {
    struct run *run = sampled->runs[side];
    AUTO_FREE struct measure *by_stack = xcalloc(run->dict->stacks.count, sizeof *by_stack);
    struct scan scan = measure_scan(run);
    scan_each (sample, &scan) {
        if (sample->event != sampled->events[side])
            continue;
        measure_add(&sampled->whole.of[side], sample);
        measure_add(&by_stack[sample->stack], sample);
    }
    if (sampled->inclusive)
        sampled->chosen.of[side] = inclusive_cost_sum(
            &sampled->symbol_index, side, sampled->no_inlines, by_stack, &sampled->rows[side]);
    else
        add_own_costs(sampled, side, by_stack);
    return scan_end(&scan);
}

static struct change compare(const struct sampled *sampled, const struct measure_pair *pair) {
    struct change change = {0};
    struct estimate estimates[2];
    for (size_t side = 0; side < 2; side++) {
        double scale = event_scale(&sampled->runs[side]->dict->events.at[sampled->events[side]]);
        estimates[side] = estimate_of(pair->of[side], sampled->whole.of[side], scale);
        change.cost[side] = estimates[side].value;
        change.count[side] = pair->of[side].samples;
    }
    change.beyond_chance = significance_holds(significance_chance(estimates[0], estimates[1]),
                                              sampled->rows[0].count + 1);
    return change;
}

static void name_change(const struct sampled *sampled, size_t row, struct strtab *strings,
                        struct change *change) {
    if (sampled->grain == DIFF_BY_CATEGORY) {
        change->name = strtab_keep(strings, sampled->categories.names.at[row]);
        return;
    }
    const struct symbol_index_entry *entry = &sampled->symbol_index.entries.at[row];
    change->image = strtab_keep(strings, entry->image);
    change->name = entry->name ? strtab_keep(strings, entry->name) : NULL;
}

static struct error *find_sampled(struct changes *changes, struct run *const runs[2],
                                  struct comparison comparison, const struct view_options *options,
                                  struct report *report) {
    enum diff_grain grain = comparison.grain;
    AUTO(sampled_deinit)
    struct sampled sampled = {runs, grain, comparison.inclusive, options->no_inlines};
    TRY(choose_events(&sampled, comparison.event));
    memcpy(changes->events, sampled.events, sizeof changes->events);
    changes->event = runs[0]->dict->events.at[sampled.events[0]];
    changes->event_name = dict_event_name(runs[0]->dict, sampled.events[0]);
    if (grain == DIFF_BY_CATEGORY) {
        TRY(categories_init(&sampled.categories, runs, 2, options));
        categories_describe(&sampled.categories, report);
    } else {
        symbol_index_init(&sampled.symbol_index, runs, 2,
                          grain == DIFF_BY_IMAGE ? INDEX_BY_IMAGE : INDEX_BY_NAME);
    }
    TRY(measure_run(&sampled, 0));
    TRY(measure_run(&sampled, 1));
    size_t row_count = MAX(sampled.rows[0].count, sampled.rows[1].count);
    vec_extend(&sampled.rows[0], row_count);
    vec_extend(&sampled.rows[1], row_count);
    for (size_t row = 0; row < row_count; row++) {
        struct measure_pair pair = {{sampled.rows[0].at[row], sampled.rows[1].at[row]}};
        struct change change = compare(&sampled, &pair);
        name_change(&sampled, row, &changes->strings, &change);
        if (change.count[0] || change.count[1])
            vec_push(&changes->rows, change);
    }
    changes->total = compare(&sampled, &sampled.chosen);
    symbol_index_describe(&sampled.symbol_index, report);
    return NULL;
}

/* Whether the medians' confidence intervals lie apart, with that of `slower` above. The intervals
 * come from ranks, so they hold for any distribution; each reaches 2.2 deviations to a side. */
static bool is_slower(const struct latency *slower, const struct latency *faster) {
    const double reach_percent = 2.2 * 50;
    double down = ceil(reach_percent / sqrt((double)slower->count));
    double up = ceil(reach_percent / sqrt((double)faster->count));
    return down <= 50 && up <= 50 &&
           latency_percentile_ns(slower, (unsigned)fmax(50 - down, 1)) >
               latency_percentile_ns(faster, (unsigned)(50 + up));
}

/* A span's time changed if it ran more often or took longer, in the direction of its total. */
static struct change compare_span(const struct latency *const durations[2], size_t tests) {
    struct change change = {0};
    for (size_t side = 0; side < 2; side++) {
        change.cost[side] = (double)durations[side]->total_ns;
        change.count[side] = durations[side]->count;
        change.median_ns[side] = latency_percentile_ns(durations[side], 50);
    }
    size_t dear = change.cost[1] > change.cost[0], cheap = !dear;
    double chance = significance_chance((struct estimate){(double)change.count[0], 1},
                                        (struct estimate){(double)change.count[1], 1});
    change.beyond_chance =
        (change.count[dear] > change.count[cheap] && significance_holds(chance, tests)) ||
        (change.count[0] && change.count[1] && is_slower(durations[dear], durations[cheap]));
    return change;
}

static struct error *find_spans(struct changes *changes, struct run *const runs[2],
                                const struct view_options *options) {
    static const struct latency none;
    AUTO(span_summaries_free) span_summaries old = {0};
    AUTO(span_summaries_free) span_summaries new = {0};
    TRY(spans_summarize(runs[0], &options->pair_by, &old));
    TRY(spans_summarize(runs[1], &options->pair_by, &new));
    AUTO(map_free)
    MAP(struct {
        uint32_t key;
        const struct latency *durations[2];
    }) pairs = {0};
    for (size_t side = 0; side < 2; side++)
        vec_each (span, side ? &new : &old)
            if (span->durations.count)
                map_put(&pairs, strtab_add(&changes->strings, span->name))->durations[side] =
                    &span->durations;
    vec_each (pair, &pairs) {
        for (size_t side = 0; side < 2; side++)
            pair->durations[side] = pair->durations[side] ? pair->durations[side] : &none;
        vec_push(&changes->rows, compare_span(pair->durations, pairs.count));
        vec_last(&changes->rows)->name = strtab_text(&changes->strings, pair->key);
    }
    changes->event.flags = EVENT_NANOSECONDS;
    return NULL;
}

struct error *changes_find(struct changes *changes, struct run *const runs[2],
                           struct comparison comparison, const struct view_options *options,
                           struct report *report) {
    return comparison.grain == DIFF_BY_SPAN
               ? find_spans(changes, runs, options)
               : find_sampled(changes, runs, comparison, options, report);
}

void changes_deinit(struct changes *changes) {
    vec_free(&changes->rows);
    strtab_deinit(&changes->strings);
}
