#include "analysis/stacks/outliers.h"

#include <math.h>

#include "analysis/query/significance.h"

/* Besides being beyond sampling error, an outlier must be this large. */
static const double least_ratio = 1.5, least_percent = 0.5;

enum {
    TEXT_ROWS = 8,
};

struct outlier {
    uint32_t function;
    size_t base, other; /* series */
};

struct study {
    struct flat *flat;
    struct report *report;
    struct measure *parts, *wholes; /* by function and series; by series */
    VEC(struct outlier) found;
    ranking order; /* of `found` */
};

static void study_deinit(struct study *study) {
    free(study->parts);
    free(study->wholes);
    vec_free(&study->found);
    vec_free(&study->order);
}

static struct error *measure_run(struct study *study, size_t index) {
    struct flat *flat = study->flat;
    struct run *run = flat->series.runs[index];
    struct scan scan = measure_scan(run);
    scan_each (sample, &scan) {
        size_t series = flat->series.of_event[index].at[sample->event];
        symbol_id symbol = dict_stack_symbol(run->dict, sample->stack);
        measure_add(&study->wholes[series], sample);
        if (run->symbol_chosen[symbol])
            measure_add(&study->parts[symbol_index_id(&flat->symbol_index, index, symbol) *
                                          flat->series.all.count +
                                      series],
                        sample);
    }
    return scan_end(&scan);
}

static struct estimate share_of(const struct study *study, uint32_t function, size_t series) {
    struct measure whole = study->wholes[series];
    return estimate_of(study->parts[function * study->flat->series.all.count + series], whole,
                       percent_of(1, whole.weight));
}

static void find_outliers(struct study *study, size_t base, size_t other) {
    size_t tests = study->flat->order.count * (study->flat->series.all.count - 1);
    vec_each (item, &study->flat->order) {
        struct estimate a = share_of(study, item->id, base), b = share_of(study, item->id, other);
        double high = fmax(a.value, b.value), low = fmin(a.value, b.value);
        if (high < least_percent || high < least_ratio * low ||
            !significance_holds(significance_chance(a, b), tests))
            continue;
        vec_push(&study->order, (struct ranked){high - low, (uint32_t)study->found.count});
        vec_push(&study->found, (struct outlier){item->id, base, other});
    }
}

/* Pearson's, over the functions that either event sampled. NaN if they are too few. */
static double correlation(const struct study *study, size_t base, size_t other) {
    double n = 0, x = 0, y = 0, xx = 0, yy = 0, xy = 0;
    vec_each (item, &study->flat->order) {
        double a = share_of(study, item->id, base).value,
               b = share_of(study, item->id, other).value;
        n += a > 0 || b > 0;
        x += a;
        y += b;
        xx += a * a;
        yy += b * b;
        xy += a * b;
    }
    return n < 3 ? NAN : (n * xy - x * y) / sqrt((n * xx - x * x) * (n * yy - y * y));
}

static void add_correlation(const struct study *study, size_t base, size_t other,
                            struct table *table) {
    const struct report_event *events = study->report->events.at;
    double value = correlation(study, base, other);
    table_row(table, 0);
    table_text(table, events[other].label);
    table_text(table, events[base].label);
    table_real(table, value);
    if (isfinite(value))
        report_note(study->report, "Correlation of %s with %s over functions: %.2f.",
                    events[other].label, events[base].label, value);
}

static void add_outliers(const struct study *study) {
    const struct report_event *events = study->report->events.at;
    struct table *table = report_add_table(
        study->report, "outliers", "Shares that differ between events by more than sampling error");
    table->text_limit = TEXT_ROWS;
    table_column(table, "event");
    table_column(table, "percent", .title = "%", .type = COLUMN_PERCENT);
    table_column(table, "base_event", .title = "against");
    table_column(table, "base_percent", .title = "%", .type = COLUMN_PERCENT);
    table_column(table, "ratio", .type = COLUMN_REAL);
    table_column(table, "ratio_error", .title = "±", .type = COLUMN_REAL, .flags = COLUMN_OPTIONAL);
    table_column(table, "image", .flags = COLUMN_OPTIONAL);
    table_column(table, "symbol", .type = COLUMN_SYMBOL);
    vec_each (item, &study->order) {
        const struct outlier *outlier = &study->found.at[item->id];
        struct estimate a = share_of(study, outlier->function, outlier->base);
        struct estimate b = share_of(study, outlier->function, outlier->other);
        table_row(table, 0);
        table_text(table, events[outlier->other].label);
        table_real(table, b.value);
        table_text(table, events[outlier->base].label);
        table_real(table, a.value);
        table_real(table, b.value / a.value);
        table_real(table, b.value / a.value * sqrt(a.grain / a.value + b.grain / b.value));
        table_text(table, study->flat->symbol_index.entries.at[outlier->function].image);
        table_text(table, study->flat->symbol_index.entries.at[outlier->function].name);
    }
}

struct error *outliers_add(struct flat *flat, struct report *report) {
    const struct series_set *set = &flat->series;
    if (set->all.count <= set->run_count)
        return NULL;
    AUTO(study_deinit) struct study study = {flat, report};
    study.parts = xcalloc(flat->symbol_index.entries.count * set->all.count, sizeof *study.parts);
    study.wholes = xcalloc(set->all.count, sizeof *study.wholes);
    for (size_t run = 0; run < set->run_count; run++)
        TRY(measure_run(&study, run));

    struct table *correlations = report_add_table(report, "correlations", NULL);
    table_column(correlations, "event", .flags = COLUMN_DATA_ONLY);
    table_column(correlations, "base_event", .flags = COLUMN_DATA_ONLY);
    table_column(correlations, "correlation", .type = COLUMN_REAL, .flags = COLUMN_DATA_ONLY);
    for (size_t base = 0, other = 1; other < set->all.count; other++) {
        if (set->all.at[other].run != set->all.at[base].run || !study.wholes[base].weight) {
            base = other;
        } else if (study.wholes[other].weight && !(set->all.at[other].info->flags & EVENT_BYTES)) {
            add_correlation(&study, base, other, correlations);
            find_outliers(&study, base, other);
        }
    }
    ranking_sort(&study.order);
    add_outliers(&study);
    return NULL;
}
