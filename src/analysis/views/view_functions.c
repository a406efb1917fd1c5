#include "analysis/parallel/mpi_calls.h"
#include "analysis/query/thread_columns.h"
#include "analysis/table/ranking.h"
#include "analysis/views/view.h"

enum {
    TEXT_FUNCTIONS = 30,
    TEXT_THREADS = 4,
};

struct listing {
    const struct dict *dict;
    const struct cpu_time *time;
    const struct view_options *options;
    struct report *report;
};

static void add_spread_columns(struct table *table) {
    table_column(table, .key = "coverage_percent", .title = "Coverage", .type = COLUMN_PERCENT);
    table_column(table, .key = "min_seconds", .title = "Min(s)", .type = COLUMN_SECONDS);
    table_column(table, .key = "mean_seconds", .title = "Mean(s)", .type = COLUMN_SECONDS);
    table_column(table, .key = "max_seconds", .title = "Max(s)", .type = COLUMN_SECONDS);
    table_column(table, .key = "slowest", .title = "Slowest", .flags = COLUMN_TEXT_ONLY);
    table_column(table, .key = "slowest_rank", .type = COLUMN_INT, .flags = COLUMN_DATA_ONLY);
    table_column(table, .key = "slowest_pid", .type = COLUMN_INT, .flags = COLUMN_DATA_ONLY);
}

/* Starts a row, unless it is below the threshold. */
static bool add_spread(const struct listing *listing, struct table *table,
                       const struct time_spread *spread, double mean_seconds, bool by_rank) {
    double coverage = percent_of(spread->weight, listing->time->total.weight);
    if (coverage < listing->options->threshold)
        return false;
    const struct process *process = dict_thread_process(listing->dict, spread->slowest);
    int32_t tid = listing->dict->threads.at[spread->slowest].tid;
    table_row(table, 0);
    table_real(table, coverage);
    table_real(table, spread->min_seconds);
    table_real(table, mean_seconds);
    table_real(table, spread->max_seconds);
    if (process->rank == NO_RANK)
        table_printf(table, "%d", by_rank ? process->pid : tid);
    else if (by_rank || tid == process->pid)
        table_printf(table, "rank %d", process->rank);
    else
        table_printf(table, "rank %d, %d", process->rank, tid);
    table_rank(table, process->rank);
    table_int(table, process->pid);
    return true;
}

static void add_symbol_columns(struct table *table) {
    table_column(table, .key = "image", .title = "Image");
    table_column(table, .key = "symbol", .title = "Function", .type = COLUMN_SYMBOL);
}

static void add_symbol(struct table *table, const struct dict *dict, symbol_id symbol) {
    table_text(table, dict_image_name(dict, dict_symbol_image(dict, symbol)));
    table_text(table, dict_symbol_name(dict, symbol));
}

static void add_functions(const struct listing *listing, const struct function_times *times) {
    struct table *table = report_add_table(listing->report, "rows", "Functions across threads");
    table->text_limit = TEXT_FUNCTIONS;
    add_spread_columns(table);
    table_column(table, .key = "slowest_tid", .type = COLUMN_INT, .flags = COLUMN_DATA_ONLY);
    table_column(table, .key = "threads", .title = "Threads", .type = COLUMN_INT,
                 .flags = COLUMN_OPTIONAL);
    add_symbol_columns(table);
    vec_each (function, &times->functions) {
        if (!add_spread(listing, table, &function->spread, function->mean_seconds, false))
            break;
        table_int(table, listing->dict->threads.at[function->spread.slowest].tid);
        table_int(table, function->spread.count);
        add_symbol(table, listing->dict, function->symbol);
    }
}

static void add_mpi_calls(const struct listing *listing, const struct mpi_calls *calls) {
    if (listing->options->for_text && !calls->calls.count)
        return;
    struct table *table = report_add_table(listing->report, "mpi_calls", "MPI calls across ranks");
    table->text_limit = TEXT_FUNCTIONS;
    add_spread_columns(table);
    table_column(table, .key = "call", .title = "Call");
    vec_each (call, &calls->calls)
        if (add_spread(listing, table, &call->spread, call->mean_seconds, true))
            table_text(table, call->name);
}

static void add_part(const struct listing *listing, struct table *table, thread_id thread,
                     uint64_t weight) {
    table_row(table, 0);
    thread_columns_fill(table, listing->dict, thread);
    table_real(table, cpu_time_seconds(listing->time, thread, weight));
    table_real(table, percent_of(weight, listing->time->threads[thread].tally.weight));
}

static void add_remainder(const struct listing *listing, struct table *table, thread_id thread,
                          uint64_t weight, const char *name) {
    if (!weight)
        return;
    add_part(listing, table, thread, weight);
    table_null(table);
    table_text(table, name);
}

static void add_thread(const struct listing *listing, struct table *table, thread_id thread,
                       const struct top_functions *functions) {
    const struct thread_time *time = &listing->time->threads[thread];
    uint64_t rest = time->tally.weight - time->unseen_ns;
    for (const struct function_weight *top = functions->top;
         top < functions->top + functions->count; top++) {
        add_part(listing, table, thread, top->weight);
        add_symbol(table, listing->dict, top->key);
        rest -= top->weight;
    }
    add_remainder(listing, table, thread, rest, "[other functions]");
    add_remainder(listing, table, thread, time->unseen_ns, "[kernel, not sampled]");
}

static void add_threads(const struct listing *listing, const struct breakdown *breakdown,
                        const struct function_times *times) {
    struct table *table = report_add_table(listing->report, "threads", "Each thread's top ten");
    thread_columns_add(table, listing->dict);
    table_column(table, .key = "seconds", .title = "Time(s)", .type = COLUMN_SECONDS);
    table_column(table, .key = "thread_percent", .title = "Share", .type = COLUMN_PERCENT);
    add_symbol_columns(table);
    AUTO(vec_free) ranking rows = {0};
    vec_each (row, &breakdown->rows)
        if (row->level == LEVEL_THREAD)
            vec_push(&rows, (struct ranked){(double)row->tally.weight, row->thread});
    if (listing->options->for_text && rows.count > TEXT_THREADS) {
        report_note(listing->report,
                    "The top ten are shown for the %d slowest of %zu threads; --tid and --rank "
                    "choose others.",
                    TEXT_THREADS, rows.count);
        ranking_sort(&rows);
        rows.count = TEXT_THREADS;
    }
    vec_each (row, &rows)
        add_thread(listing, table, row->id, &times->threads[row->id]);
}

static struct error *find_times(struct run *run, const struct breakdown *breakdown,
                                struct function_times **ret) {
    if ((*ret = run_recall(run, function_times_destroy, ATTRIBUTE_OWNER)))
        return NULL;
    AUTO(balance_deinit) struct balance balance;
    TRY(balance_init(&balance, run, breakdown));
    struct function_maker maker;
    function_maker_begin(&maker, run, &breakdown->time, &balance);
    struct error *error = function_maker_run(&maker, run, ret);
    return run_remember(run, (struct memo){function_times_destroy, ATTRIBUTE_OWNER, *ret}, error);
}

static struct error *build(struct run *run, const struct view_options *options,
                           struct report *report) {
    struct view_options by_owner = *options;
    by_owner.attribution = ATTRIBUTE_OWNER;
    AUTO(categories_deinit) struct categories categories;
    TRY(categories_init(&categories, &run, 1, &by_owner));
    AUTO(breakdown_deinit) struct breakdown breakdown;
    TRY(breakdown_init(&breakdown, run, &categories, 0));
    struct function_times *times;
    TRY(find_times(run, &breakdown, &times));
    AUTO(mpi_calls_deinit) struct mpi_calls calls;
    TRY(mpi_calls_init(&calls, run, &categories.rules));

    struct listing listing = {run->dict, &breakdown.time, options, report};
    add_functions(&listing, times);
    add_mpi_calls(&listing, &calls);
    add_threads(&listing, &breakdown, times);
    cpu_time_describe(&breakdown.time, run, NULL, report);
    return NULL;
}

const struct view view_functions = {
    .name = "functions",
    .summary = "each function's least, mean and most time across threads, and MPI calls",
    .has_categories = true,
    .needs_all_records = true,
    .build = build,
};
