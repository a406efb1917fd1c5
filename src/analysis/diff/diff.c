#include "analysis/diff/diff.h"

#include <math.h>

#include "analysis/diff/soundness.h"
#include "analysis/query/heading.h"
#include "analysis/table/ranking.h"
#include "analysis/table/units.h"

enum {
    TEXT_ROWS = 20,
};

struct judge {
    const struct changes *changes;
    const struct diff_options *options;
    bool by_span;
};

static double growth(const struct change *change) {
    return change->cost[1] - change->cost[0];
}

/* Infinite for what is new. */
static double own_percent(const struct change *change) {
    return growth(change) == 0 ? 0 : 100 * growth(change) / change->cost[0];
}

/* What --threshold and --fail-above are measured in. */
static double weight_percent(const struct judge *judge, const struct change *change) {
    if (judge->by_span || growth(change) == 0)
        return own_percent(change);
    return 100 * growth(change) / judge->changes->total.cost[0];
}

static bool is_significant(const struct judge *judge, const struct change *change) {
    return change->beyond_chance &&
           fabs(own_percent(change)) >= judge->options->least_change_percent &&
           (judge->by_span ||
            fabs(weight_percent(judge, change)) >= judge->options->least_share_percent);
}

static struct units signed_cost(const struct judge *judge, double cost) {
    struct units units = units_weight(&judge->changes->event, fabs(cost));
    memmove(units.text + 1, units.text, sizeof units.text - 2);
    units.text[0] = cost < 0 ? '-' : '+';
    units.text[sizeof units.text - 1] = '\0';
    return units;
}

static void add_figure_columns(struct table *table) {
    static const char *const wholes[] = {"old", "new", "change", "old_count", "new_count"};
    for (size_t i = 0; i < COUNT_OF(wholes); i++)
        table_column(table, wholes[i], .type = COLUMN_INT, .flags = COLUMN_DATA_ONLY);
    table_column(table, "change_percent", .type = COLUMN_REAL, .flags = COLUMN_DATA_ONLY);
    table_column(table, "significant", .type = COLUMN_BOOL, .flags = COLUMN_DATA_ONLY);
}

static void add_figures(const struct judge *judge, const struct change *change,
                        struct table *table) {
    table_int(table, llround(change->cost[0]));
    table_int(table, llround(change->cost[1]));
    table_int(table, llround(change->cost[1]) - llround(change->cost[0]));
    table_int(table, (int64_t)change->count[0]);
    table_int(table, (int64_t)change->count[1]);
    table_real(table, own_percent(change));
    table_int(table, is_significant(judge, change));
}

static void add_columns(const struct judge *judge, struct table *table) {
    static const char *const titles[] = {"symbol", "image", "category", "span"};
    static const char *const shown[] = {"old", "new", "change", "%"};
    enum diff_grain grain = judge->options->comparison.grain;
    table_column(table, "image", .flags = COLUMN_DATA_ONLY);
    table_column(table, "symbol", .flags = COLUMN_DATA_ONLY);
    table_column(table, "name", .flags = COLUMN_DATA_ONLY);
    add_figure_columns(table);
    for (size_t i = 0; i < COUNT_OF(shown); i++)
        table_column(table, "shown", .title = shown[i], .flags = COLUMN_TEXT_ONLY | COLUMN_RIGHT);
    if (judge->by_span) {
        table_column(table, "old_p50_ns", .title = "old p50", .type = COLUMN_NANOSECONDS,
                     .flags = COLUMN_OPTIONAL);
        table_column(table, "new_p50_ns", .title = "new p50", .type = COLUMN_NANOSECONDS,
                     .flags = COLUMN_OPTIONAL);
    }
    table_column(table, "verdict", .title = "", .flags = COLUMN_TEXT_ONLY);
    if (grain == DIFF_BY_FUNCTION)
        table_column(table, "shown", .title = "image", .flags = COLUMN_TEXT_ONLY);
    table_column(table, "shown", .title = titles[grain], .type = COLUMN_SYMBOL,
                 .flags = COLUMN_TEXT_ONLY);
}

static void add_row(const struct judge *judge, const struct change *change, struct table *table) {
    const char *name = change->name ? change->name : change->image;
    bool by_function = judge->options->comparison.grain == DIFF_BY_FUNCTION;
    table_row(table, 0);
    table_text(table, change->image);
    table_text(table, by_function ? name : NULL);
    table_text(table, name);
    add_figures(judge, change, table);
    for (size_t side = 0; side < 2; side++)
        table_text(table, change->count[side]
                              ? units_weight(&judge->changes->event, change->cost[side]).text
                              : NULL);
    table_text(table, signed_cost(judge, growth(change)).text);
    if (change->count[0] && change->count[1])
        table_printf(table, "%+.1f", own_percent(change));
    else
        table_text(table, change->count[0] ? "gone" : "new");
    for (size_t side = 0; side < 2 && judge->by_span; side++)
        table_int(table, (int64_t)change->median_ns[side]);
    table_text(table, !is_significant(judge, change) ? ""
                      : growth(change) > 0           ? "▲ more"
                                                     : "▼ less");
    if (by_function)
        table_text(table, change->image);
    table_text(table, name);
}

static void add_total(const struct judge *judge, struct report *report) {
    const struct changes *changes = judge->changes;
    const struct change *total = &changes->total;
    struct table *table = report_add_table(report, "total", NULL);
    table->is_record = true;
    table_column(table, "event", .flags = COLUMN_DATA_ONLY);
    add_figure_columns(table);
    table_column(table, "inclusive", .type = COLUMN_BOOL, .flags = COLUMN_DATA_ONLY);
    table_column(table, "shown", .title = changes->event_name, .flags = COLUMN_TEXT_ONLY);
    table_row(table, 0);
    table_text(table, changes->event_name);
    add_figures(judge, total, table);
    table_int(table, judge->options->comparison.inclusive);
    table_printf(table, "%s → %s in all: %+.1f %%, %s",
                 units_weight(&changes->event, total->cost[0]).text,
                 units_weight(&changes->event, total->cost[1]).text, own_percent(total),
                 is_significant(judge, total) ? "significant" : "not significant");
}

static void explain(const struct judge *judge, size_t significant, struct report *report) {
    AUTO_FREE char *share =
        xasprintf(" and %g %% of the old total", judge->options->least_share_percent);
    AUTO_FREE char *count =
        significant ? xasprintf("%zu significant change%s (▲ ▼)", significant, plural(significant))
                    : xstrdup("No significant change");
    report_note(report,
                "%s. To be significant, a change must be beyond %s, and at least %g %% of the "
                "row's old cost%s.",
                count, judge->by_span ? "chance" : "sampling error",
                judge->options->least_change_percent, judge->by_span ? "" : share);
    if (judge->options->comparison.inclusive)
        report_note(report, "Each row's cost includes that of its callees, so the rows overlap.");
}

static void consider(const struct judge *judge, const struct change *change, const char *name,
                     struct report *report, struct regression *worst) {
    if (!is_significant(judge, change) || weight_percent(judge, change) <= worst->percent)
        return;
    worst->percent = weight_percent(judge, change);
    worst->name = strtab_keep(&report->strings, name);
}

struct error *diff_build(struct run *const runs[2], const struct diff_options *diff,
                         const struct view_options *options, struct report *report,
                         struct regression *ret) {
    AUTO(changes_deinit) struct changes changes = {0};
    report->ignores_samples = diff->comparison.grain == DIFF_BY_SPAN;
    TRY(heading_describe_run(report, runs[0], true));
    TRY(heading_describe_run(report, runs[1], true));
    TRY(changes_find(&changes, runs, diff->comparison, options, report));
    struct judge judge = {&changes, diff, diff->comparison.grain == DIFF_BY_SPAN};
    AUTO_FREE char *doubt = soundness_doubt(runs, &changes, diff->comparison, diff->limit_percent);
    *ret = (struct regression){.doubt = doubt ? strtab_keep(&report->strings, doubt) : NULL};
    if (doubt)
        report_warn(report, "the comparison is not sound: %s", doubt);

    AUTO(vec_free) ranking order = {0};
    size_t significant = 0;
    vec_each (change, &changes.rows) {
        significant += is_significant(&judge, change);
        consider(&judge, change, change->name ? change->name : change->image, report, ret);
        if (fabs(weight_percent(&judge, change)) >= options->threshold)
            vec_push(&order,
                     (struct ranked){fabs(growth(change)), (uint32_t)(change - changes.rows.at)});
    }
    ranking_sort(&order);
    if (!judge.by_span) {
        consider(&judge, &changes.total, "the total", report, ret);
        add_total(&judge, report);
    }
    struct table *table = report_add_table(report, "rows", NULL);
    table->text_limit = TEXT_ROWS;
    add_columns(&judge, table);
    vec_each (item, &order)
        add_row(&judge, &changes.rows.at[item->id], table);
    view_apply_limit(options, report);
    explain(&judge, significant, report);
    return NULL;
}
