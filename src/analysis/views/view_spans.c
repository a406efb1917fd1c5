/* How often each probed function or interval ran, and for how long. */
#include <inttypes.h>

#include "analysis/spans/span_groups.h"
#include "analysis/views/view.h"
#include "base/clock.h"

enum {
    SILENT_IN_TEXT = 8,
    SLOWEST_IN_TEXT = 10,
    SLOWEST_OF_GROUPS = 100,
};

static void add_time_column(struct table *table, const char *key, const char *title,
                            unsigned flags) {
    table_column(table, .key = key, .title = title, .type = COLUMN_NANOSECONDS, .flags = flags);
}

static void add_time(struct table *table, bool known, uint64_t ns) {
    if (known)
        table_int(table, (int64_t)ns);
    else
        table_null(table);
}

static bool has_off_cpu(const struct span_summary *summary) {
    return summary->durations.count && !summary->lacks_off_cpu;
}

static void add_span_columns(struct table *table, const span_summaries *summaries) {
    unsigned cpu_flags = COLUMN_DATA_ONLY;
    vec_each (summary, summaries)
        if (has_off_cpu(summary))
            cpu_flags = COLUMN_OPTIONAL;
    table_column(table, .key = "count", .type = COLUMN_INT);
    table_column(table, .key = "unfinished", .type = COLUMN_INT);
    table_column(table, .key = "unmatched_ends", .type = COLUMN_INT, .flags = COLUMN_DATA_ONLY);
    add_time_column(table, "total_ns", "total", 0);
    add_time_column(table, "self_ns", "self", 0);
    add_time_column(table, "on_cpu_ns", "on CPU", cpu_flags);
    add_time_column(table, "off_cpu_ns", "off CPU", cpu_flags);
    add_time_column(table, "min_ns", "min", COLUMN_OPTIONAL);
    add_time_column(table, "p50_ns", "p50", 0);
    add_time_column(table, "p99_ns", "p99", 0);
    add_time_column(table, "max_ns", "max", 0);
    add_time_column(table, "histogram_from_ns", NULL, COLUMN_DATA_ONLY);
    table_column(table, .key = "histogram", .title = "min to max", .type = COLUMN_HISTOGRAM,
                 .flags = COLUMN_OPTIONAL);
    table_column(table, .key = "kind", .flags = COLUMN_DATA_ONLY);
    table_column(table, .key = "name", .title = "span", .type = COLUMN_SYMBOL);
}

static void add_span_row(struct table *table, const struct span_summary *summary) {
    const struct latency *durations = &summary->durations;
    bool any = durations->count;
    AUTO(vec_free) u64_list octaves = {0};
    table_row(table, 0);
    table_int(table, (int64_t)durations->count);
    table_int(table, (int64_t)summary->unfinished);
    table_int(table, (int64_t)summary->unmatched_ends);
    table_int(table, (int64_t)durations->total_ns);
    table_int(table, (int64_t)summary->self_ns);
    add_time(table, has_off_cpu(summary), durations->total_ns - summary->off_cpu_ns);
    add_time(table, has_off_cpu(summary), summary->off_cpu_ns);
    add_time(table, any, durations->min_ns);
    add_time(table, any, latency_percentile_ns(durations, 50));
    add_time(table, any, latency_percentile_ns(durations, 99));
    add_time(table, any, durations->max_ns);
    add_time(table, any, latency_octaves(durations, &octaves));
    table_counts(table, octaves.at, octaves.count);
    table_text(table, span_kind_name(summary->kind));
    table_text(table, summary->name);
}

static void add_value_columns(struct table *table) {
    table_column(table, .key = "value", .flags = COLUMN_DATA_ONLY);
    table_column(table, .key = "other_values", .type = COLUMN_BOOL, .flags = COLUMN_DATA_ONLY);
    table_column(table, .key = "label", .title = "value", .flags = COLUMN_TEXT_ONLY);
}

static void add_value(struct table *table, const struct span_summary *summary) {
    table_text(table, summary->value);
    table_int(table, summary->is_rest);
    table_text(table, summary->is_rest ? "[all other values]" : summary->value);
}

struct instance {
    const struct span_summary *summary;
    const struct span *span;
};

typedef VEC(struct instance) instance_list;

static int compare_instances(const void *left, const void *right) {
    const struct span *a = ((const struct instance *)left)->span;
    const struct span *b = ((const struct instance *)right)->span;
    int order = COMPARE(b->end_ns - b->start_ns, a->end_ns - a->start_ns);
    return order ? order : COMPARE(a->serial, b->serial);
}

static void add_slowest(struct report *report, const struct dict *dict, bool is_grouped,
                        instance_list *instances) {
    struct table *table = report_add_table(report, "slowest", "Slowest");
    table->text_limit = SLOWEST_IN_TEXT;
    add_time_column(table, "duration_ns", "duration", 0);
    add_time_column(table, "off_cpu_ns", "off CPU", COLUMN_OPTIONAL);
    add_time_column(table, "start_ns", NULL, COLUMN_DATA_ONLY);
    table_column(table, .key = "start", .title = "start (s)", .flags = COLUMN_TEXT_ONLY);
    table_column(table, .key = "pid", .type = COLUMN_INT, .flags = COLUMN_DATA_ONLY);
    table_column(table, .key = "tid", .type = COLUMN_INT);
    table_column(table, .key = "thread");
    table_column(table, .key = "name", .title = "span", .type = COLUMN_SYMBOL);
    vec_sort(instances, compare_instances);
    if (is_grouped) {
        add_value_columns(table);
        instances->count = MIN(instances->count, SLOWEST_OF_GROUPS);
    }
    uint64_t zero_ns = dict_start_ns(dict);
    vec_each (instance, instances) {
        const struct span *span = instance->span;
        uint64_t start_ns = span->start_ns - MIN(zero_ns, span->start_ns);
        table_row(table, 0);
        table_int(table, (int64_t)(span->end_ns - span->start_ns));
        add_time(table, span->has_off_cpu, span->off_cpu_ns);
        table_int(table, (int64_t)start_ns);
        table_printf(table, "%.6f", clock_seconds(start_ns));
        table_int(table, dict_thread_process(dict, span->thread)->pid);
        table_int(table, dict->threads.at[span->thread].tid);
        table_text(table, dict_text(dict, span->comm));
        table_text(table, instance->summary->name);
        if (is_grouped)
            add_value(table, instance->summary);
    }
}

static void add_instants(struct report *report, const span_summaries *summaries) {
    struct table *table = report_add_table(report, "instants", "Instants");
    table_column(table, .key = "count", .type = COLUMN_INT);
    table_column(table, .key = "name", .type = COLUMN_SYMBOL);
    vec_each (summary, summaries) {
        if (!summary->instants)
            continue;
        table_row(table, 0);
        table_int(table, (int64_t)summary->instants);
        table_text(table, summary->name);
    }
}

static void add_silent_probes(struct report *report, const span_summaries *summaries) {
    struct table *table = report_add_table(report, "never_fired", "Probes without a hit");
    table->text_limit = SILENT_IN_TEXT;
    table_column(table, .key = "kind");
    table_column(table, .key = "name", .type = COLUMN_SYMBOL);
    vec_each (summary, summaries) {
        if (span_summary_fired(summary))
            continue;
        table_row(table, 0);
        table_text(table, span_kind_name(summary->kind));
        table_text(table, summary->name);
    }
}

static void explain_gaps(struct report *report, const span_summaries *summaries) {
    uint64_t fates[FATE_COUNT] = {0}, unmatched_ends = 0;
    vec_each (summary, summaries) {
        if (summary->pair_hint) {
            report_note(report, "%s starts and ends on different threads: add --pair-by %s=%s",
                        summary->name, summary->name, summary->pair_hint);
            continue;
        }
        unmatched_ends += summary->unmatched_ends;
        for (enum span_fate fate = 0; fate < FATE_COUNT; fate++)
            fates[fate] += summary->fates[fate];
    }
    for (enum span_fate fate = FATE_ABANDONED; fate < FATE_COUNT; fate++)
        if (fates[fate])
            report_say(report, fate < FATE_LOST ? &report->notes : &report->warnings,
                       "%" PRIu64 " unfinished, and not timed: %s", fates[fate],
                       span_fate_reason(fate));
    if (unmatched_ends)
        report_note(report, "%" PRIu64 " ended without a recorded start, and are not counted",
                    unmatched_ends);
}

static struct error *build(struct run *run, const struct view_options *options,
                           struct report *report) {
    AUTO(span_summaries_free) span_summaries summaries = {0};
    TRY(spans_summarize(run, &options->pair_by, &summaries));
    uint64_t self_ns = 0;
    vec_each (summary, &summaries)
        self_ns += summary->self_ns;

    struct table *table = report_add_table(report, "rows", NULL);
    add_span_columns(table, &summaries);
    AUTO(span_summaries_free) span_summaries groups = {0};
    if (options->group_by) {
        TRY(span_groups_summarize(run, &options->pair_by, options->group_by, &groups));
        add_value_columns(table);
        table->text_limit = VIEW_TEXT_ROWS;
    }
    const span_summaries *rows = options->group_by ? &groups : &summaries;
    AUTO(vec_free) instance_list slowest = {0};
    vec_each (summary, rows) {
        if (summary->kind == SPAN_INSTANT || !span_summary_fired(summary) ||
            percent_of(summary->durations.total_ns, self_ns) < options->threshold)
            continue;
        add_span_row(table, summary);
        if (options->group_by)
            add_value(table, summary);
        for (size_t i = 0; i < MIN(summary->durations.count, SPANS_SLOWEST); i++)
            vec_push(&slowest, (struct instance){summary, &summary->slowest[i]});
    }
    add_slowest(report, run->dict, options->group_by, &slowest);
    add_instants(report, &summaries);
    add_silent_probes(report, &summaries);
    explain_gaps(report, &summaries);
    if (filter_chooses_stacks(run->filter) && run->dict->points.count > 1)
        report_note(report, "Probes record no stacks: --focus and --exclude choose a span only by "
                            "its own name and those of the spans around it.");
    if (run->dict->points.count <= 1)
        report_note(report, "%s has no probes: record with --probe FUNCTION or --sdt PROVIDER:NAME",
                    run->label);
    return NULL;
}

const struct view view_spans = {
    .name = "spans",
    .summary = "calls and latencies of probed functions and intervals",
    .ignores_samples = true,
    .needs_all_records = true,
    .build = build,
};
