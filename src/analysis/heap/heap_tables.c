#include "analysis/heap/heap_tables.h"

#include "analysis/query/findings.h"
#include "analysis/query/thread_columns.h"
#include "analysis/table/ranking.h"
#include "analysis/table/units.h"

enum {
    SUMMARY_CALLERS = 5,
    GROWTH_FINDINGS = 3,
    HISTORY_CALLERS = 7,
};

static const struct {
    enum heap_measure measure;
    const char *key, *error_key, *title;
} sum_columns[] = {
    {HEAP_PEAK, "peak_bytes", "peak_error_bytes", "at the peak"},
    {HEAP_LIVE, "live_bytes", "live_error_bytes", "live at the end"},
    {HEAP_ALLOCATED, "allocated_bytes", "allocated_error_bytes", "allocated"},
};

static void add_sum_columns(struct table *table) {
    for (size_t i = 0; i < COUNT_OF(sum_columns); i++) {
        table_column(table, sum_columns[i].key, .title = sum_columns[i].title,
                     .type = COLUMN_BYTES);
        table_column(table, sum_columns[i].error_key, .title = table->is_record ? "  ±" : "±",
                     .type = COLUMN_BYTES, .flags = COLUMN_QUIET | COLUMN_OPTIONAL);
    }
    table_column(table, "allocations", .type = COLUMN_INT, .flags = COLUMN_OPTIONAL);
}

static void add_sums(struct table *table, const struct heap_caller *caller) {
    for (size_t i = 0; i < COUNT_OF(sum_columns); i++) {
        table_int(table, llround(caller->sums[sum_columns[i].measure].bytes));
        table_int(table, llround(heap_sum_error(caller->sums[sum_columns[i].measure])));
    }
    table_int(table, llround(caller->allocations));
}

static void add_growth_findings(const struct heap_usage *usage, const struct dict *dict,
                                struct report *report) {
    AUTO(vec_free) ranking order = {0};
    vec_each (caller, &usage->callers)
        if (caller->growth_bytes)
            vec_push(&order, (struct ranked){(double)caller->growth_bytes,
                                             map_index(&usage->callers, caller)});
    ranking_sort(&order);
    for (size_t i = 0; i < MIN(order.count, GROWTH_FINDINGS); i++) {
        const struct heap_caller *caller = &usage->callers.at[order.at[i].id];
        bool is_freed = 2 * caller->sums[HEAP_LIVE].bytes < (double)caller->growth_bytes;
        AUTO_FREE char *message =
            xasprintf("The memory that %s holds keeps growing. Unless it is meant to, look for %s; "
                      "--view tree --event heap-peak shows who calls it.",
                      dict_symbol_name(dict, caller->key),
                      is_freed ? "what could be freed sooner than at the end"
                               : "a missing free or a cache without a bound");
        findings_add(report, "memory_growth", message,
                     "It gained %s in %s, and %s was live at the end.",
                     units_bytes((double)caller->growth_bytes).text,
                     units_ns((double)caller->growth_ns).text,
                     units_bytes(caller->sums[HEAP_LIVE].bytes).text);
    }
}

void heap_add_totals(const struct heap_usage *usage, const struct run *run, struct report *report) {
    const struct dict *dict = run->dict;
    int32_t rank = dict->origins.at[usage->origin].rank;
    struct table *table = report_add_table(
        report, "heap",
        dict->origins.count > 1 ? "Heap: the highest peak, and the sums of all" : "Heap");
    table->is_record = true;
    table_column(table, "peak_ns", .title = "peak after", .type = COLUMN_NANOSECONDS);
    table_column(table, "peak_rank", .title = "in rank", .type = COLUMN_INT,
                 .flags = rank == NO_RANK ? COLUMN_DATA_ONLY : 0);
    table_column(table, "resident_bytes", .title = "most resident", .type = COLUMN_BYTES);
    table_column(table, "interval_bytes", .type = COLUMN_BYTES, .flags = COLUMN_DATA_ONLY);
    add_sum_columns(table);
    table_row(table, 0);
    table_int_if(table, usage->peak.bytes > 0, (int64_t)(usage->peak_ns - dict_start_ns(dict)));
    table_rank(table, rank);
    table_int_if(table, usage->most_resident_bytes, (int64_t)usage->most_resident_bytes);
    table_int(table, (int64_t)usage->interval);
    struct heap_caller total = usage->total;
    total.sums[HEAP_PEAK] = usage->peak;
    add_sums(table, &total);

    if (usage->interval > 1)
        report_note(
            report,
            "Heap figures are estimates from a sample every %s; ± gives their 95 %% interval.",
            units_bytes((double)usage->interval).text);
    if (dict->origins.count > 1)
        report_note(report, "The heap's peak is that of the rank or run with the highest. What is "
                            "live at the end and allocated is of all together. heap-peak and the "
                            "callers add up each one's own peak; --rank chooses one.");
    if (run->filter->has_time || run->filter->cpus.count)
        report_note(report,
                    "The heap's tables are of the whole run: --time and --cpu do not narrow them.");
    add_growth_findings(usage, dict, report);
}

struct table *heap_add_callers(const struct heap_usage *usage, const struct run *run,
                               const struct view_options *options, const char *key,
                               struct report *report) {
    struct table *table = report_add_table(report, key, "Heap by caller");
    add_sum_columns(table);
    table_column(table, "growth_bytes", .title = "keeps growing", .type = COLUMN_BYTES,
                 .flags = COLUMN_QUIET);
    table_column(table, "image", .flags = COLUMN_OPTIONAL);
    table_column(table, "symbol", .type = COLUMN_SYMBOL);
    AUTO(vec_free) ranking order = {0};
    vec_each (caller, &usage->callers) {
        double percents[HEAP_MEASURES], most = 0;
        for (size_t i = 0; i < HEAP_MEASURES; i++)
            most = fmax(most, percents[i] = 100 * caller->sums[i].bytes /
                                            fmax(usage->total.sums[i].bytes, 1));
        if (most >= options->threshold)
            vec_push(&order, (struct ranked){percents[HEAP_PEAK] + most / 10,
                                             map_index(&usage->callers, caller)});
    }
    ranking_sort(&order);
    vec_each (item, &order) {
        const struct heap_caller *caller = &usage->callers.at[item->id];
        table_row(table, 0);
        add_sums(table, caller);
        table_int(table, (int64_t)caller->growth_bytes);
        table_text(table, dict_image_name(run->dict, dict_symbol_image(run->dict, caller->key)));
        table_text(table, dict_symbol_name(run->dict, caller->key));
    }
    return table;
}

void heap_add_history(const struct heap_usage *usage, const struct run *run,
                      struct report *report) {
    AUTO(vec_free) ranking order = {0};
    vec_each (caller, &usage->callers) {
        double most = 0;
        for (size_t point = 0; caller->history && point < HEAP_HISTORY_POINTS; point++)
            most = fmax(most, caller->history[point]);
        if (most > usage->peak.bytes / 100)
            vec_push(&order, (struct ranked){most, map_index(&usage->callers, caller)});
    }
    ranking_sort(&order);
    order.count = MIN(order.count, HISTORY_CALLERS);

    struct table *names = report_add_table(report, "history_callers", NULL);
    table_column(names, "image", .flags = COLUMN_DATA_ONLY);
    table_column(names, "symbol", .type = COLUMN_SYMBOL, .flags = COLUMN_DATA_ONLY);
    struct table *table = report_add_table(report, "history", NULL);
    table_column(table, "time_ns", .type = COLUMN_NANOSECONDS, .flags = COLUMN_DATA_ONLY);
    table_column(table, "live_bytes", .type = COLUMN_BYTES, .flags = COLUMN_DATA_ONLY);
    table_column(table, "highest_bytes", .type = COLUMN_BYTES, .flags = COLUMN_DATA_ONLY);
    table_column(table, "resident_bytes", .type = COLUMN_BYTES, .flags = COLUMN_DATA_ONLY);
    vec_each (item, &order) {
        symbol_id symbol = usage->callers.at[item->id].key;
        table_row(names, 0);
        table_text(names, dict_image_name(run->dict, dict_symbol_image(run->dict, symbol)));
        table_text(names, dict_symbol_name(run->dict, symbol));
        table_column(table, "caller_bytes", dict_symbol_name(run->dict, symbol),
                     .type = COLUMN_BYTES, .flags = COLUMN_DATA_ONLY | COLUMN_IN_ARRAY);
    }
    for (size_t index = 0; index < HEAP_HISTORY_POINTS; index++) {
        const struct heap_point *point = &usage->history[index];
        table_row(table, 0);
        table_int(table, (int64_t)(point->time_ns - dict_start_ns(run->dict)));
        table_int(table, llround(point->live_bytes));
        table_int(table, llround(point->highest_bytes));
        table_int_if(table, isfinite(point->resident_bytes), llround(point->resident_bytes));
        vec_each (item, &order)
            table_int(table, llround(usage->callers.at[item->id].history[index]));
    }
}

struct error *heap_add_summary(struct run *run, const struct view_options *options,
                               struct report *report) {
    if (!heap_is_recorded(run->dict))
        return NULL;
    AUTO(heap_usage_deinit) struct heap_usage usage = {0};
    TRY(heap_usage_init(&usage, run));
    heap_add_totals(&usage, run, report);
    struct table *callers = heap_add_callers(&usage, run, options, "heap_callers", report);
    callers->text_limit = SUMMARY_CALLERS;
    callers->more = "--view heap";
    return NULL;
}
