#include "analysis/views/summary_parallel.h"

#include <math.h>

#include "analysis/parallel/findings_parallel.h"
#include "analysis/parallel/findings_phases.h"
#include "analysis/query/findings.h"
#include "analysis/table/ranking.h"
#include "analysis/views/wall_tables.h"

static void add_categories(const struct categories *categories, const struct breakdown *breakdown,
                           bool for_text, struct report *report) {
    const struct breakdown_row *whole = &breakdown->rows.at[0];
    AUTO(vec_free) ranking shares = {0};
    for (uint32_t column = 0; column < breakdown->column_count; column++)
        vec_push(&shares, (struct ranked){percent_of(breakdown_weights(breakdown, whole)[column],
                                                     whole->tally.weight),
                                          column});
    ranking_sort(&shares);
    struct table *table = report_add_table(report, "categories", "Time by category");
    table_column(table, .key = "percent", .title = "%", .type = COLUMN_PERCENT);
    table_column(table, .key = "category", .title = "Category");
    vec_each (share, &shares) {
        if (for_text && !share->figure)
            break;
        table_row(table, 0);
        table_real(table, share->figure);
        table_text(table, categories->names.at[share->id]);
    }
}

static void add_speedups(const struct balance *balance, const struct phases *phases,
                         struct report *report) {
    struct table *table = report_add_table(report, "speedups", "Possible speed-ups");
    table->is_record = true;
    table_column(table, .key = "threads", .title = "Working threads", .type = COLUMN_INT);
    table_column(table, .key = "perfect_runtimes", .type = COLUMN_REAL,
                 .title = "If MPI, OpenMP, TBB and pthreads cost nothing");
    table_column(table, .key = "perfect_balance", .type = COLUMN_REAL,
                 .title = phases->explain_run ? "If the work were even in every phase"
                                              : "If the work were also perfectly balanced");
    table_column(table, .key = "by_phases", .type = COLUMN_BOOL, .flags = COLUMN_DATA_ONLY);
    table_row(table, 0);
    table_int(table, (int64_t)balance->workers.count);
    table_real(table, phases->explain_run ? phases->perfect_runtimes : balance->perfect_runtimes);
    table_real(table, phases->explain_run ? phases->perfect_balance : balance->perfect_balance);
    table_int(table, phases->explain_run);
}

/* Threads of unrelated programs share no work. */
static bool is_one_job(const struct run *run) {
    bool is_wide = false;
    vec_each (origin, &run->dict->origins)
        is_wide |= origin->scope == SCOPE_MACHINE || origin->scope == SCOPE_CGROUP;
    return !is_wide || run->filter->pids.count || run->filter->comms.count;
}

struct error *summary_add_categories(struct run *run, const struct view_options *options,
                                     struct report *report) {
    AUTO(categories_deinit) struct categories categories;
    TRY(categories_init(&categories, &run, 1, options));
    AUTO(breakdown_deinit) struct breakdown breakdown;
    TRY(breakdown_init(&breakdown, run, &categories, 0));
    AUTO(balance_deinit) struct balance balance = {.perfect_runtimes = NAN, .perfect_balance = NAN};
    bool is_wall =
        run->events.count && run->dict->events.at[breakdown.time.event].flags & EVENT_WALL;
    if (is_one_job(run) && !is_wall && !filter_chooses_stacks(run->filter))
        TRY(balance_init(&balance, run, &breakdown));
    AUTO(wall_times_deinit) struct wall_times wall;
    TRY(wall_times_init(&wall, run, &breakdown, categories.runs.at[0].columns));
    balance_count_blocked(&balance, &breakdown, wall.waits);
    const struct phases *phases;
    TRY(phases_of(run, &categories.rules, options->attribution, &breakdown, &balance, &phases));

    add_categories(&categories, &breakdown, options->for_text, report);
    if (!options->for_text || (balance.workers.count > 1 && balance.sets_pace))
        add_speedups(&balance, phases, report);
    wall_add_summary(run, &categories, &wall, options->for_text, report);
    findings_table(report);
    categories_describe(&categories, report);
    cpu_time_describe(&breakdown.time, run, NULL, report);
    if (balance.workers.count > 1)
        phases_describe(phases, report);
    findings_add_phases(run->dict, phases, report);
    return findings_add_parallel(run, &breakdown, &balance, report);
}
