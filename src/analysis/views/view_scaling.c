#include "analysis/parallel/scaling.h"
#include "analysis/views/view.h"

enum {
    TEXT_FUNCTIONS = 20,
};

static void add_point(struct table *table, const struct scaling_point *point) {
    table_real(table, point->seconds);
    table_real(table, point->speedup);
    table_real(table, point->efficiency);
}

static void add_runs(const struct scaling *scaling, struct run *const *runs,
                     struct report *report) {
    struct table *table = report_add_table(report, "rows", "Runs");
    table_column(table, .key = "run", .title = "Run");
    table_column(table, .key = "processes", .title = "Processes", .type = COLUMN_INT);
    table_column(table, .key = "threads", .title = "Threads", .type = COLUMN_INT);
    table_column(table, .key = "cpu_seconds", .title = "CPU(s)", .type = COLUMN_SECONDS);
    table_column(table, .key = "seconds", .title = "Wall(s)", .type = COLUMN_SECONDS);
    table_column(table, .key = "speedup", .title = "Speed-up", .type = COLUMN_REAL);
    table_column(table, .key = "efficiency", .title = "Efficiency", .type = COLUMN_REAL);
    for (size_t i = 0; i < scaling->runs.count; i++) {
        const struct scaling_run *run = &scaling->runs.at[i];
        table_row(table, 0);
        table_text(table, runs[i]->label);
        table_int(table, (int64_t)run->processes);
        table_int(table, (int64_t)run->threads);
        table_real(table, run->cpu_seconds);
        add_point(table, &run->point);
    }
}

static void add_functions(const struct scaling *scaling, struct run *const *runs,
                          const struct view_options *options, struct report *report) {
    struct table *table = report_add_table(report, "functions", "Functions, by slowest thread");
    table->text_limit = TEXT_FUNCTIONS;
    for (size_t i = 0; i < scaling->runs.count; i++) {
        const char *label = runs[i]->label;
        unsigned flags = COLUMN_IN_ARRAY | (i ? 0 : COLUMN_DATA_ONLY);
        table_column(table, "seconds", label, "Time(s)", label, COLUMN_SECONDS, COLUMN_IN_ARRAY);
        table_column(table, "speedup", label, "Speed-up", label, COLUMN_REAL,
                     flags | COLUMN_OPTIONAL);
        table_column(table, "efficiency", label, "Eff.", label, COLUMN_REAL, flags);
    }
    table_column(table, .key = "image", .title = "Image", .flags = COLUMN_OPTIONAL);
    table_column(table, .key = "symbol", .title = "Function", .type = COLUMN_SYMBOL);
    vec_each (function, &scaling->functions) {
        if (function->most_percent < options->threshold)
            break;
        table_row(table, 0);
        for (size_t i = 0; i < scaling->runs.count; i++)
            add_point(table, &function->runs[i]);
        table_text(table, function->image);
        table_text(table, function->symbol);
    }
}

static struct error *build(struct run *const *runs, size_t run_count,
                           const struct view_options *options, struct report *report) {
    AUTO(scaling_deinit) struct scaling scaling;
    TRY(scaling_init(&scaling, runs, run_count, options, report));
    add_runs(&scaling, runs, report);
    add_functions(&scaling, runs, options, report);
    if (run_count == 1)
        report_note(report, "Name several inputs to compare them, the reference first.");
    return NULL;
}

const struct view view_scaling = {
    .name = "scaling",
    .summary = "speed-up and efficiency of several runs against the first",
    .has_categories = true,
    .needs_all_records = true,
    .build_across = build,
};
