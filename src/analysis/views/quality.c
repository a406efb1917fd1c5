#include "analysis/views/quality.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/query/profile.h"
#include "analysis/table/ranking.h"
#include "analysis/table/units.h"
#include "model/origins.h"

enum {
    REASONS_TOLD = 3,
};

/* In samples, of those that the filter chose. */
struct census {
    uint64_t all, whole, guessed, unnamed, unnamed_jit;
};

static struct census take_census(const struct run *run) {
    enum {
        IS_CUT = 1,
        IS_GUESSED = 2,
    };
    const struct dict *dict = run->dict;
    AUTO_FREE uint8_t *marks = xcalloc(dict->stacks.count, 1);
    for (stack_id stack = 1; stack < dict->stacks.count; stack++)
        marks[stack] = marks[dict_stack_parent(dict, stack)] |
                       (stack == STACK_TRUNCATED ? IS_CUT : 0) |
                       (dict_stack_frame(dict, stack)->key.flags & FRAME_GUESSED ? IS_GUESSED : 0);
    struct census census = {0};
    vec_each (entry, &run->profile->entries) {
        stack_id stack = entry->key.stack;
        uint64_t samples = entry->tally.samples;
        census.all += samples;
        census.whole += stack && !(marks[stack] & IS_CUT) ? samples : 0;
        census.guessed += marks[stack] & IS_GUESSED ? samples : 0;
        const struct symbol *symbol = &dict->symbols.at[dict_stack_symbol(dict, stack)];
        if (symbol->kind != SYMBOL_UNKNOWN)
            continue;
        census.unnamed += samples;
        census.unnamed_jit += dict->images.at[symbol->key.image].kind == IMAGE_JIT ? samples : 0;
    }
    return census;
}

static void tell_error(const struct run *run, struct buffer *text) {
    uint64_t samples = run->events.count ? run->profile->totals[run->events.at[0]].samples : 0;
    if (!samples)
        return;
    buffer_printf(text, "a share of 10 %% is good to ±%.2g points (95 %% confidence)",
                  1.96 * sqrt(10.0 * 90.0 / (double)samples));
}

static void tell_loss(const struct run *run, struct buffer *text) {
    uint64_t lost = run->dict->counters[COUNTER_LOST_SAMPLES];
    bool is_damaged = false;
    for (enum counter counter = COUNTER_BAD_RECORDS; counter <= COUNTER_BAD_CHUNKS; counter++)
        is_damaged |= run->dict->counters[counter] > 0;
    if (lost)
        buffer_printf(text, "%" PRIu64 " sample%s or hit%s%s", lost, plural(lost), plural(lost),
                      is_damaged ? ", and " : "");
    if (is_damaged || !lost)
        buffer_text(text, is_damaged ? "whatever the unreadable parts held" : "nothing");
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
    for (size_t i = 0; i < MIN(reasons.count, REASONS_TOLD); i++) {
        buffer_printf(text, "%s%s", i ? ", " : "; the others: ", counter_meaning(reasons.at[i].id));
        if (reasons.count > 1)
            buffer_printf(text, " (%.0f %% of them)",
                          percent_of(dict->counters[reasons.at[i].id], cut));
    }
}

static void tell_stacks(const struct run *run, struct census census, struct buffer *text) {
    if (!census.all)
        return;
    if (origins_whole(run->dict).stacks == STACKS_NONE &&
        !run->dict->counters[COUNTER_STACKS_WHOLE]) {
        buffer_text(text, "not recorded");
        return;
    }
    buffer_printf(text, "%.1f %% reach their thread's start",
                  floor(10 * percent_of(census.whole, census.all)) / 10);
    if (census.whole < census.all)
        tell_reasons(run->dict, text);
    if (census.guessed)
        buffer_printf(text, "; %.1f %% of all hold a guessed frame",
                      percent_of(census.guessed, census.all));
}

static void tell_names(struct census census, struct buffer *text) {
    if (percent_of(census.unnamed, census.all) < 0.05)
        return;
    buffer_printf(text, "%.1f %% of the samples are in no known function",
                  percent_of(census.unnamed, census.all));
    if (2 * census.unnamed_jit > census.unnamed)
        buffer_text(text, ", mostly in JIT code that no /tmp/perf-PID.map names");
}

static void tell_kernel(const struct run *run, struct buffer *text) {
    const uint64_t *counters = run->dict->counters;
    uint64_t unseen_ns = counters[COUNTER_UNSEEN_KERNEL_NS];
    bool denied = false;
    vec_each (event, &run->events)
        denied |= run->dict->events.at[*event].flags & EVENT_KERNEL_DENIED;
    if (!unseen_ns && !denied)
        return;
    buffer_text(text, "not sampled");
    if (unseen_ns)
        buffer_printf(text, ": %s of CPU time", units_ns((double)unseen_ns).text);
    if (unseen_ns && counters[COUNTER_TARGET_CPU_NS])
        buffer_printf(text, " (%.1f %%)", percent_of(unseen_ns, counters[COUNTER_TARGET_CPU_NS]));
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

static void add_sentences(const struct run *run, struct census census, struct table *table) {
    AUTO(buffer_deinit) struct buffer text = {0};
    tell_error(run, &text);
    add_sentence(table, run->label, "samples", &text);
    tell_loss(run, &text);
    add_sentence(table, run->label, "lost", &text);
    tell_stacks(run, census, &text);
    add_sentence(table, run->label, "stacks", &text);
    tell_names(census, &text);
    add_sentence(table, run->label, "names", &text);
    tell_kernel(run, &text);
    add_sentence(table, run->label, "kernel", &text);
}

static struct table *add_quality_table(struct report *report) {
    static const char *const shares[] = {"whole_stacks_percent", "guessed_stacks_percent",
                                         "unnamed_percent"};
    struct table *table = report_add_table(report, "quality", NULL);
    table_column(table, "run", .flags = COLUMN_DATA_ONLY);
    for (size_t i = 0; i < COUNT_OF(shares); i++)
        table_column(table, shares[i], .type = COLUMN_PERCENT, .flags = COLUMN_DATA_ONLY);
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        table_column(table, "counters", counter_name(counter), .type = COLUMN_INT,
                     .flags = COLUMN_DATA_ONLY | COLUMN_IN_OBJECT);
    return table;
}

void quality_add(const struct series_set *set, struct report *report) {
    struct table *quality = add_quality_table(report);
    struct table *sentences = report_add_table(report, "trust", "How far to trust it");
    table_column(sentences, "run", .flags = set->run_count > 1 ? COLUMN_SECTION : COLUMN_DATA_ONLY);
    table_column(sentences, "topic", .title = "");
    table_column(sentences, "text", .title = "");
    for (size_t i = 0; i < set->run_count; i++) {
        const struct run *run = set->runs[i];
        struct census census = take_census(run);
        add_sentences(run, census, sentences);
        table_row(quality, 0);
        table_text(quality, run->label);
        table_real(quality, percent_of(census.whole, census.all));
        table_real(quality, percent_of(census.guessed, census.all));
        table_real(quality, percent_of(census.unnamed, census.all));
        for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
            table_int(quality, (int64_t)run->dict->counters[counter]);
    }
}
