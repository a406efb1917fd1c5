#include "analysis/categories/breakdown.h"
#include "analysis/query/thread_columns.h"
#include "analysis/query/thread_order.h"
#include "analysis/views/view.h"
#include "analysis/views/wall_tables.h"
#include "base/clock.h"

#define SLIGHT_PERCENT 1.0

enum {
    /* Text shows a tree with more rows than this by its extremes: under each row, the children
     * with the most work and the one with the least. */
    TEXT_ROW_LIMIT = 160,
    TEXT_BUSIEST_CHILDREN = 3,
    TEXT_SLIGHT_ROWS = 8, /* with more, text leaves out those with under 1 % of the longest time */
};

static const char *const level_names[] = {"run", "node", "process", "thread"};

struct listing {
    const struct breakdown *breakdown;
    const struct view_options *options;
    struct table *table;
    const struct wall_times *wall;
    bool hides_slight, extremes_only;
};

typedef VEC(struct breakdown) breakdown_list;

static void breakdown_list_free(breakdown_list *list) {
    vec_each (breakdown, list)
        breakdown_deinit(breakdown);
    vec_free(list);
}

static bool is_slight(const struct breakdown *breakdown, const struct breakdown_row *row) {
    return row->seconds < SLIGHT_PERCENT / 100 * breakdown->rows.at[0].seconds;
}

/* The others are the first to go from a narrow terminal. */
static bool column_matters(const struct breakdown *breakdown, size_t column) {
    vec_each (row, &breakdown->rows)
        if (!is_slight(breakdown, row) && percent_of(breakdown_weights(breakdown, row)[column],
                                                     row->tally.weight) >= SLIGHT_PERCENT)
            return true;
    return false;
}

static struct table *add_table(const struct categories *categories,
                               const breakdown_list *breakdowns, struct report *report) {
    struct table *table = report_add_table(report, "rows", NULL);
    table->is_banded = true;
    table_column(table, .key = "label", .title = "ID", .flags = COLUMN_TEXT_ONLY | COLUMN_INDENTED);
    table_column(table, .key = "level", .flags = COLUMN_DATA_ONLY);
    table_column(table, .key = "name", .flags = COLUMN_DATA_ONLY);
    table_column(table, .key = "id", .type = COLUMN_INT, .flags = COLUMN_DATA_ONLY);
    table_column(table, .key = "rank", .type = COLUMN_INT, .flags = COLUMN_DATA_ONLY);
    table_column(table, .key = "seconds", .title = "Time(s)", .type = COLUMN_SECONDS);
    table_column(table, .key = "unsampled_seconds", .type = COLUMN_SECONDS,
                 .flags = COLUMN_DATA_ONLY);
    table_column(table, .key = "sample_count", .type = COLUMN_INT, .flags = COLUMN_DATA_ONLY);
    for (size_t column = 0; column < categories->names.count; column++) {
        bool needed = column >= CATEGORY_FIXED_COUNT; /* asked for, large, or Others */
        vec_each (breakdown, breakdowns)
            needed |= column_matters(breakdown, column);
        const char *name = categories->names.at[column];
        table_column(table, .key = "percent", .member = name, .title = name, .type = COLUMN_PERCENT,
                     .flags = COLUMN_IN_OBJECT | (needed ? 0 : COLUMN_OPTIONAL));
    }
    wall_add_columns(table, categories);
    table_column(table, .key = "pooled", .type = COLUMN_INT, .flags = COLUMN_DATA_ONLY);
    return table;
}

static void add_identity(struct table *table, const struct breakdown *breakdown,
                         const struct breakdown_row *row) {
    const struct run *run = breakdown->run;
    const struct dict *dict = run->dict;
    const struct thread *thread = &dict->threads.at[row->thread];
    const struct process *process = dict_thread_process(dict, row->thread);
    string_id host = thread_host(dict, row->thread);
    const char *names[] = {run->label,
                           host           ? dict_text(dict, host)
                           : thread->pool ? "[pooled]"
                                          : "[unknown]",
                           dict_text(dict, process->name), dict_text(dict, thread->name)};
    AUTO_FREE char *label = breakdown_label(breakdown, row);
    table_text(table, label);
    table_text(table, level_names[row->level]);
    table_text(table, names[row->level]);
    if (row->level >= LEVEL_PROCESS && !thread->pool)
        table_int(table, row->level == LEVEL_THREAD ? thread->tid : process->pid);
    else
        table_null(table);
    table_rank(table, row->level >= LEVEL_PROCESS ? process->rank : NO_RANK);
}

static void add_row(const struct listing *listing, const struct breakdown_row *row) {
    struct table *table = listing->table;
    table_row(table, row->level);
    add_identity(table, listing->breakdown, row);
    table_real(table, row->seconds);
    table_real(table, clock_seconds(row->unseen_ns));
    table_int(table, (int64_t)row->tally.samples);
    const uint64_t *weights = breakdown_weights(listing->breakdown, row);
    for (size_t column = 0; column < listing->breakdown->column_count; column++)
        table_real(table, percent_of(weights[column], row->tally.weight));
    wall_add_cells(table, listing->wall, listing->breakdown, row);
    const struct dict *dict = listing->breakdown->run->dict;
    table_int_if(table, row->level >= LEVEL_PROCESS && dict->threads.at[row->thread].pool,
                 row->level == LEVEL_THREAD ? dict->threads.at[row->thread].members
                                            : dict_thread_process(dict, row->thread)->members);
}

static int compare_by_work(const void *left, const void *right) {
    const struct breakdown_row *a = *(const struct breakdown_row *const *)left;
    const struct breakdown_row *b = *(const struct breakdown_row *const *)right;
    int order = COMPARE(b->work_seconds, a->work_seconds);
    if (!order)
        order = COMPARE(b->tally.weight, a->tally.weight);
    return order ? order : COMPARE(a, b);
}

static void add_subtree(const struct listing *listing, const struct breakdown_row *row) {
    const struct breakdown *breakdown = listing->breakdown;
    add_row(listing, row);
    AUTO(vec_free) VEC(const struct breakdown_row *) children = {0};
    breakdown_each_child(child, breakdown, row) {
        if (percent_of(child->tally.weight, breakdown->time.total.weight) >=
                listing->options->threshold &&
            !(listing->hides_slight && is_slight(breakdown, child)))
            vec_push(&children, child);
    }
    if (listing->extremes_only && children.count > TEXT_BUSIEST_CHILDREN + 1) {
        vec_sort(&children, compare_by_work);
        children.at[TEXT_BUSIEST_CHILDREN] = *vec_last(&children);
        children.count = TEXT_BUSIEST_CHILDREN + 1;
    }
    vec_each (child, &children)
        add_subtree(listing, *child);
}

static void add_run(const struct breakdown *breakdown, const struct wall_times *wall,
                    const struct view_options *options, const char *label, struct table *table,
                    struct report *report) {
    size_t slight = 0;
    vec_each (row, &breakdown->rows)
        slight += is_slight(breakdown, row);
    bool may_cut = options->for_text && !options->has_threshold && !options->has_limit;
    struct listing listing = {breakdown,
                              options,
                              table,
                              wall,
                              .hides_slight = may_cut && slight > TEXT_SLIGHT_ROWS,
                              .extremes_only =
                                  may_cut && breakdown->rows.count - slight > TEXT_ROW_LIMIT};
    size_t before = table_row_count(table);
    add_subtree(&listing, breakdown->rows.at);
    if (listing.extremes_only)
        report_note(report,
                    "%s: %zu of %zu rows are shown: at each level the %d with the most work "
                    "outside the runtimes, then the one with the least. --rank chooses ranks, and "
                    "--limit 0 shows all.",
                    breakdown->run->label, table_row_count(table) - before, breakdown->rows.count,
                    TEXT_BUSIEST_CHILDREN);
    else if (listing.hides_slight)
        report_note(report,
                    "%s: %zu rows with under 1%% of the longest time are counted but not shown; "
                    "--limit 0 shows all.",
                    breakdown->run->label, slight);
    cpu_time_describe(&breakdown->time, breakdown->run, label, report);
}

static struct error *build(struct run *const *runs, size_t run_count,
                           const struct view_options *options, struct report *report) {
    AUTO(categories_deinit) struct categories categories;
    TRY(categories_init(&categories, runs, run_count, options));
    AUTO(breakdown_list_free) breakdown_list breakdowns = {0};
    vec_extend(&breakdowns, run_count);
    for (size_t i = 0; i < run_count; i++)
        TRY(breakdown_init(&breakdowns.at[i], runs[i], &categories, i));
    struct table *table = add_table(&categories, &breakdowns, report);
    for (size_t i = 0; i < run_count; i++) {
        AUTO(wall_times_deinit) struct wall_times wall;
        TRY(wall_times_init(&wall, runs[i], &breakdowns.at[i], categories.runs.at[i].columns));
        add_run(&breakdowns.at[i], &wall, options, run_count > 1 ? runs[i]->label : NULL, table,
                report);
        if (options->for_text && run_count == 1)
            wall_add_text(runs[i], &categories, &wall, report);
    }
    categories_describe(&categories, report);
    return NULL;
}

const struct view view_categories = {
    .name = "categories",
    .summary = "time by kind of work for each node, process and thread",
    .has_categories = true,
    .build_across = build,
};
