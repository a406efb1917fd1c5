#include "analysis/views/side_by_side.h"

#include "analysis/query/heading.h"
#include "analysis/query/symbol_index.h"
#include "analysis/table/join.h"

typedef VEC(struct report *) report_list;

static void report_list_free(report_list *list) {
    vec_each (report, list)
        report_destroy(*report);
    vec_free(list);
}

static bool is_by_event(const struct table *table) {
    int column = table ? table_find_column(table, "samples", NULL) : -1;
    return column >= 0 && table->columns.at[column].flags & COLUMN_IN_ARRAY;
}

/* Tables that will follow one another are cut first, so that every run has its turn. */
static void cut_part(struct table *table, const struct view_options *options) {
    if (options->has_limit && !strcmp(table->key, "rows"))
        table_cut(table, options->limit);
    else if (options->for_text && table->text_limit)
        table_cut(table, options->has_limit ? options->limit : table->text_limit);
}

static struct error *build_part(view_builder build, struct run *run,
                                const struct view_options *options, struct report *report,
                                report_list *parts) {
    struct report *part = report_create(report->view);
    vec_push(parts, part);
    TRY(heading_describe_run(part, run, true));
    part->warnings.count = 0; /* the whole report has these */
    TRY(build(run, options, part));
    vec_each (table, &part->tables)
        if (!is_by_event(*table))
            cut_part(*table, options);
    vec_each (warning, &part->warnings)
        report_warn(report, "%s: %s", run->label, *warning);
    vec_each (note, &part->notes)
        report_note(report, "%s: %s", run->label, *note);
    return NULL;
}

static void combine(const struct table *model, const report_list *parts, struct run *const *runs,
                    const struct view_options *options, struct report *report) {
    AUTO(vec_free) join_list inputs = {0};
    bool by_event = true;
    for (size_t i = 0; i < parts->count; i++) {
        const struct table *table = report_find_table(parts->at[i], model->key);
        by_event &= is_by_event(table);
        if (table)
            vec_push(&inputs, (struct join_input){table, runs[i]->label});
    }
    struct table *table = report_add_table(report, model->key, model->title);
    table->is_list = model->is_list;
    table->is_spaced = model->is_spaced;
    table->more = model->more;
    table->text_limit = model->text_limit;
    if (by_event)
        join_across(&inputs, options->threshold > 0, table);
    else
        join_down(&inputs, table);
}

struct error *side_by_side(view_builder build, struct run *const *runs, size_t run_count,
                           const struct view_options *options, struct report *report) {
    if (run_count == 1)
        return build(runs[0], options, report);
    AUTO(report_list_free) report_list parts = {0};
    AUTO(symbol_index_deinit) struct symbol_index images;
    symbol_index_init(&images, runs, run_count, INDEX_BY_IMAGE);
    for (size_t i = 0; i < run_count; i++) {
        struct view_options own = *options;
        own.matched = images.matched[i];
        TRY(build_part(build, runs[i], &own, report, &parts));
    }
    vec_each (part, &parts)
        vec_each (table, &(*part)->tables)
            if (!report_find_table(report, (*table)->key))
                combine(*table, &parts, runs, options, report);
    const struct table *rows = report_find_table(parts.at[0], "rows");
    if (is_by_event(rows) && table_find_column(rows, "image", NULL) >= 0)
        symbol_index_describe(&images, report);
    return NULL;
}
