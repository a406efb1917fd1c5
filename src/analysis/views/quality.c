#include "analysis/views/quality.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "analysis/query/profile.h"
#include "analysis/query/uncovered.h"
#include "analysis/stacks/census.h"
#include "analysis/table/ranking.h"
#include "analysis/table/units.h"
#include "base/clock.h"
#include "model/coverage.h"
#include "model/origins.h"

/* Less is what starting and ending any command leaves without samples. */
#define UNCOVERED_TOLD_NS (20 * NS_PER_MS)
#define UNCOVERED_TOLD_PERCENT 2.0

enum {
    REASONS_TOLD = 3,
    EVENTS_TOLD = 4, /* the sentences pass over the rest */
};

/* The events of a run that the sentences speak of: the first that have samples. */
struct told {
    const struct run *run;
    const struct census *of[EVENTS_TOLD];
    const char *names[EVENTS_TOLD];
    size_t count;
};

static struct told choose_told(const struct run *run, const struct census *by_event) {
    struct told told = {run};
    vec_each (event, &run->events) {
        if (told.count == EVENTS_TOLD || !by_event[*event].all.samples)
            continue;
        told.of[told.count] = &by_event[*event];
        told.names[told.count++] = dict_event_name(run->dict, *event);
    }
    return told;
}

static const char *list_separator(const struct told *told, size_t i) {
    return !i ? "" : i + 1 < told->count ? ", " : " and ";
}

static bool any_reaches(const struct told *told, enum census_share share, double percent) {
    for (size_t i = 0; i < told->count; i++)
        if (census_percent(told->of[i], share) >= percent)
            return true;
    return false;
}

/* "2.0 % of cycles and 0.1 % of faults", or "2.0 %" and `alone` if the run has one event. Rounding
 * never shows a share as whole that is not. */
static void tell_share(const struct told *told, enum census_share share, const char *alone,
                       struct buffer *text) {
    for (size_t i = 0; i < told->count; i++) {
        double percent = census_percent(told->of[i], share);
        buffer_printf(text, "%s%.1f %%", list_separator(told, i),
                      percent < 100 ? fmin(percent, 99.9) : 100);
        if (told->run->events.count > 1)
            buffer_printf(text, " of %s", told->names[i]);
        else
            buffer_text(text, alone);
    }
}

static void tell_error(const struct told *told, struct buffer *text) {
    if (!told->count)
        return;
    buffer_text(text, "a share of 10 % is good to ");
    for (size_t i = 0; i < told->count; i++) {
        buffer_printf(text, "%s±%.2g points", list_separator(told, i),
                      census_error_points(told->of[i]));
        if (told->run->events.count > 1)
            buffer_printf(text, " in %s", told->names[i]);
    }
    buffer_text(text, " (95 % confidence)");
}

static void tell_loss(const struct run *run, uint64_t uncovered_ns, struct buffer *text) {
    uint64_t lost = run->dict->counters[COUNTER_LOST_SAMPLES];
    bool is_damaged = false;
    for (enum counter counter = COUNTER_BAD_RECORDS; counter <= COUNTER_BAD_CHUNKS; counter++)
        is_damaged |= run->dict->counters[counter] > 0;
    if (lost)
        buffer_printf(text, "%" PRIu64 " sample%s or hit%s%s", lost, plural(lost), plural(lost),
                      is_damaged ? ", and " : "");
    if (is_damaged)
        buffer_text(text, "whatever the unreadable parts held");
    double uncovered = percent_of(uncovered_ns, coverage_charged_ns(run->dict));
    if (run->dict->events.count && uncovered_ns >= UNCOVERED_TOLD_NS &&
        uncovered >= UNCOVERED_TOLD_PERCENT)
        buffer_printf(text,
                      "%s%s of CPU time (%.1f %%) that the kernel charged and no sample covers",
                      text->count ? "; " : "", units_ns((double)uncovered_ns).text, uncovered);
    if (!text->count)
        buffer_text(text, "nothing");
    uint64_t skipped = run->dict->counters[COUNTER_SKIPPED_SAMPLES];
    if (skipped)
        buffer_printf(text, "; the kernel skipped %" PRIu64 " sample%s", skipped, plural(skipped));
}

/* The counters are of the whole recording, so the reasons are given as shares of its cut stacks. */
static void tell_reasons(const struct dict *dict, struct buffer *text) {
    AUTO(vec_free) ranking reasons = {0};
    uint64_t cut = 0;
    for (enum counter counter = COUNTER_FIRST_CUT; counter <= COUNTER_LAST_CUT; counter++) {
        cut += dict->counters[counter];
        if (dict->counters[counter])
            vec_push(&reasons, (struct ranked){(double)dict->counters[counter], counter});
    }
    ranking_sort(&reasons);
    const char *opening =
        dict->events.count > 1 ? "; the others, of all events: " : "; the others: ";
    for (size_t i = 0; i < MIN(reasons.count, REASONS_TOLD); i++) {
        buffer_printf(text, "%s%s", i ? ", " : opening, counter_meaning(reasons.at[i].id));
        if (reasons.count > 1)
            buffer_printf(text, " (%.0f %% of them)",
                          percent_of(dict->counters[reasons.at[i].id], cut));
    }
}

static void tell_stacks(const struct told *told, struct buffer *text) {
    const struct dict *dict = told->run->dict;
    if (!told->count)
        return;
    if (origins_whole(dict).stacks == STACKS_NONE && !dict->counters[COUNTER_STACKS_WHOLE]) {
        buffer_text(text, "not recorded");
        return;
    }
    tell_share(told, SHARE_WHOLE, "", text);
    buffer_text(text, " reach their thread's start");
    if (any_reaches(told, SHARE_CUT, DBL_MIN))
        tell_reasons(dict, text);
    if (any_reaches(told, SHARE_GUESSED, DBL_MIN)) {
        buffer_text(text, "; ");
        tell_share(told, SHARE_GUESSED, " of all", text);
        buffer_text(text, " hold a guessed frame");
    }
}

static void tell_names(const struct told *told, struct buffer *text) {
    if (!any_reaches(told, SHARE_UNNAMED, 0.05))
        return;
    tell_share(told, SHARE_UNNAMED, " of the samples", text);
    buffer_text(text, " are in no known function");
    double unnamed = 0, in_jit = 0;
    for (size_t i = 0; i < told->count; i++) {
        unnamed += census_percent(told->of[i], SHARE_UNNAMED);
        in_jit += census_percent(told->of[i], SHARE_UNNAMED_JIT);
    }
    if (2 * in_jit > unnamed)
        buffer_text(text, ", mostly in JIT code that no jitdump file or /tmp/perf-PID.map names");
}

static void tell_kernel(const struct run *run, struct buffer *text) {
    uint64_t unseen_ns = run->dict->counters[COUNTER_UNSEEN_KERNEL_NS];
    bool denied = false;
    vec_each (event, &run->events)
        denied |= run->dict->events.at[*event].flags & EVENT_KERNEL_DENIED;
    if (!unseen_ns && !denied)
        return;
    buffer_text(text, "not sampled");
    if (unseen_ns)
        buffer_printf(text, ": %s of CPU time", units_ns((double)unseen_ns).text);
    if (unseen_ns && coverage_charged_ns(run->dict))
        buffer_printf(text, " (%.1f %%)", percent_of(unseen_ns, coverage_charged_ns(run->dict)));
    if (unseen_ns)
        buffer_text(text, " is in no row");
    if (denied)
        buffer_text(text, "; record as root, or with kernel.perf_event_paranoid at 1");
}

/* Adds a row if there is any `text`, and empties it. */
static void add_sentence(struct table *table, const char *label, const char *topic,
                         struct buffer *text) {
    if (!text->count)
        return;
    table_row(table, 0);
    table_text(table, label);
    table_text(table, topic);
    table_text(table, buffer_string(text));
    text->count = 0;
}

static void add_sentences(const struct run *run, const struct census *by_event,
                          uint64_t uncovered_ns, struct table *table) {
    struct told told = choose_told(run, by_event);
    AUTO(buffer_deinit) struct buffer text = {0};
    tell_error(&told, &text);
    add_sentence(table, run->label, "samples", &text);
    tell_loss(run, uncovered_ns, &text);
    add_sentence(table, run->label, "lost", &text);
    tell_stacks(&told, &text);
    add_sentence(table, run->label, "stacks", &text);
    tell_names(&told, &text);
    add_sentence(table, run->label, "names", &text);
    tell_kernel(run, &text);
    add_sentence(table, run->label, "kernel", &text);
}

static const struct {
    const char *key;
    enum census_share share;
} share_fields[] = {
    {"whole_stacks_percent", SHARE_WHOLE},
    {"guessed_stacks_percent", SHARE_GUESSED},
    {"unnamed_percent", SHARE_UNNAMED},
    {"proven_stacks_percent", SHARE_PROVEN},
};

static struct table *add_share_table(struct report *report, const char *key) {
    struct table *table = report_add_table(report, key, NULL);
    table_column(table, "run", .flags = COLUMN_DATA_ONLY);
    table_column(table, "event", .flags = COLUMN_DATA_ONLY);
    for (size_t i = 0; i < COUNT_OF(share_fields); i++)
        table_column(table, share_fields[i].key, .type = COLUMN_PERCENT, .flags = COLUMN_DATA_ONLY);
    table_column(table, "error_points", .type = COLUMN_REAL, .flags = COLUMN_DATA_ONLY);
    return table;
}

static void add_share_row(const struct run *run, const char *event, const struct census *census,
                          struct table *table) {
    table_row(table, 0);
    table_text(table, run->label);
    table_text(table, event);
    for (size_t i = 0; i < COUNT_OF(share_fields); i++)
        table_real(table, census_percent(census, share_fields[i].share));
    table_real(table, census_error_points(census));
}

static void add_run_row(const struct run *run, const struct census *by_event, uint64_t uncovered_ns,
                        struct table *table) {
    if (run->events.count) {
        event_id event = profile_main_event(run, run->profile);
        add_share_row(run, dict_event_name(run->dict, event), &by_event[event], table);
    } else {
        add_share_row(run, NULL, &(struct census){0}, table);
    }
    uint64_t charged_ns = coverage_charged_ns(run->dict);
    table_int_if(table, charged_ns, (int64_t)uncovered_ns);
    table_real(table, charged_ns ? percent_of(uncovered_ns, charged_ns) : NAN);
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        table_int(table, (int64_t)run->dict->counters[counter]);
}

struct error *quality_add(const struct series_set *set, struct report *report) {
    struct table *of_runs = add_share_table(report, "quality");
    table_column(of_runs, "uncovered_cpu_ns", .type = COLUMN_INT, .flags = COLUMN_DATA_ONLY);
    table_column(of_runs, "uncovered_cpu_percent", .type = COLUMN_PERCENT,
                 .flags = COLUMN_DATA_ONLY);
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        table_column(of_runs, "counters", counter_name(counter), .type = COLUMN_INT,
                     .flags = COLUMN_DATA_ONLY | COLUMN_IN_OBJECT);
    struct table *of_events = add_share_table(report, "event_quality");
    struct table *sentences = report_add_table(report, "trust", "How far to trust it");
    table_column(sentences, "run", .flags = set->run_count > 1 ? COLUMN_SECTION : COLUMN_DATA_ONLY);
    table_column(sentences, "topic", .title = "");
    table_column(sentences, "text", .title = "");
    for (size_t i = 0; i < set->run_count; i++) {
        struct run *run = set->runs[i];
        uint64_t uncovered_ns;
        TRY(uncovered_find(run, &uncovered_ns));
        AUTO_FREE struct census *by_event = census_take(run);
        add_sentences(run, by_event, uncovered_ns, sentences);
        add_run_row(run, by_event, uncovered_ns, of_runs);
        vec_each (event, &run->events)
            add_share_row(run, dict_event_name(run->dict, *event), &by_event[*event], of_events);
    }
    return NULL;
}
