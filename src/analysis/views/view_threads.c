#include <math.h>

#include "analysis/query/thread_columns.h"
#include "analysis/query/thread_order.h"
#include "analysis/sched/thread_activity.h"
#include "analysis/table/ranking.h"
#include "analysis/views/view.h"
#include "base/clock.h"

enum {
    TEXT_THREADS = 100,
};

static struct table *add_table(const struct dict *dict, bool has_unknown, struct report *report) {
    struct table *table = report_add_table(report, "rows", NULL);
    table->text_limit = TEXT_THREADS;
    thread_columns_add(table, dict);
    table_column(table, .key = "running_seconds", .title = "Running", .type = COLUMN_SECONDS);
    table_column(table, .key = "waiting_seconds", .title = "Waiting", .type = COLUMN_SECONDS);
    table_column(table, .key = "sleeping_seconds", .title = "Sleeping", .type = COLUMN_SECONDS);
    table_column(table, .key = "unknown_seconds", .title = "Unknown", .type = COLUMN_SECONDS,
                 .flags = has_unknown ? 0 : COLUMN_DATA_ONLY);
    table_column(table, .key = "sleeps", .title = "Sleeps", .type = COLUMN_INT,
                 .flags = COLUMN_OPTIONAL);
    table_column(table, .key = "preemptions", .title = "Preempted", .type = COLUMN_INT,
                 .flags = COLUMN_OPTIONAL);
    table_column(table, .key = "migrations", .title = "Migrations", .type = COLUMN_INT);
    table_column(table, .key = "stability_percent", .title = "Stability", .type = COLUMN_PERCENT);
    table_column(table, .key = "home_cpu", .title = "CPU", .type = COLUMN_INT,
                 .flags = COLUMN_OPTIONAL);
    table_column(table, .key = "cpus_used", .type = COLUMN_INT, .flags = COLUMN_DATA_ONLY);
    table_column(table, .key = "cpus_allowed", .title = "Allowed", .type = COLUMN_INT,
                 .flags = COLUMN_OPTIONAL);
    return table;
}

static void add_known(struct table *table, bool known, uint32_t value) {
    if (known)
        table_int(table, value);
    else
        table_null(table);
}

static void add_thread(struct table *table, const struct dict *dict, thread_id id,
                       const struct thread_activity *thread) {
    table_row(table, 0);
    thread_columns_fill(table, dict, id);
    for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
        table_real(table, clock_seconds(thread->ns[activity]));
    table_int(table, (int64_t)thread->sleeps);
    table_int(table, (int64_t)thread->preemptions);
    table_int(table, (int64_t)thread->migrations);
    table_real(table, thread->ns[ACTIVITY_RUNNING] ? thread_stability_percent(thread) : NAN);
    add_known(table, thread->cpus_used, thread->home_cpu);
    add_known(table, thread->cpus_used, thread->cpus_used);
    add_known(table, dict->threads.at[id].cpus_allowed, dict->threads.at[id].cpus_allowed);
}

static void list_threads(const struct dict *dict, const struct run_activity *activity,
                         const struct view_options *options, u32_list *ret) {
    uint64_t running_ns = 0;
    for (thread_id id = 0; id < dict->threads.count; id++)
        running_ns += activity->threads[id].ns[ACTIVITY_RUNNING];
    for (thread_id id = 0; id < dict->threads.count; id++) {
        const uint64_t *ns = activity->threads[id].ns;
        if ((ns[ACTIVITY_RUNNING] || ns[ACTIVITY_RUNNABLE] || ns[ACTIVITY_SLEEPING] ||
             ns[ACTIVITY_UNKNOWN]) &&
            percent_of(ns[ACTIVITY_RUNNING], running_ns) >= options->threshold)
            vec_push(ret, id);
    }
    /* A list that will be cut starts with the busiest. */
    if (ret->count <= (options->has_limit  ? options->limit
                       : options->for_text ? TEXT_THREADS
                                           : SIZE_MAX)) {
        threads_sort(dict, ret);
        return;
    }
    AUTO(vec_free) ranking busiest = {0};
    vec_each (id, ret)
        vec_push(&busiest,
                 (struct ranked){(double)activity->threads[*id].ns[ACTIVITY_RUNNING], *id});
    ranking_sort(&busiest);
    for (size_t i = 0; i < busiest.count; i++)
        ret->at[i] = busiest.at[i].id;
}

static struct error *build(struct run *run, const struct view_options *options,
                           struct report *report) {
    const struct run_activity *activity;
    TRY(run_activity_of(run, &activity));
    AUTO(vec_free) u32_list threads = {0};
    list_threads(run->dict, activity, options, &threads);
    bool has_unknown = false;
    vec_each (thread, &threads)
        has_unknown |= activity->threads[*thread].ns[ACTIVITY_UNKNOWN] > 0;
    struct table *table = add_table(run->dict, has_unknown, report);
    vec_each (thread, &threads)
        add_thread(table, run->dict, *thread, &activity->threads[*thread]);

    if (!activity->has_switches)
        report_warn(report,
                    "%s has no switch records, which this view needs: use sonde record, or perf "
                    "record --switch-events. --view categories gives each thread's CPU time.",
                    run->label);
    else if (!activity->has_wakeups)
        report_note(report, "Times are seconds. Waiting is for a CPU, after a preemption or a "
                            "yield. The wait after a wake-up counts as sleeping, unless the "
                            "recording was made with --sched.");
    if (filter_chooses_stacks(run->filter))
        report_note(report,
                    "These are the times of whole threads, whatever --focus and --exclude say.");
    if (has_unknown)
        report_warn(report, "Some records are missing, so part of the time is unknown.");
    return NULL;
}

const struct view view_threads = {
    .name = "threads",
    .summary = "each thread's running, waiting and sleeping time, and its moves between CPUs",
    .needs_all_records = true,
    .build = build,
};
