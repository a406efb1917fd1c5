#include "analysis/categories/categories.h"
#include "analysis/categories/libraries.h"
#include "analysis/views/view.h"

static struct table *add_table(struct run *const *runs, size_t run_count, struct report *report) {
    struct table *table = report_add_table(report, "rows", NULL);
    for (size_t i = 0; i < run_count; i++) {
        const char *label = runs[i]->label;
        unsigned flags = COLUMN_IN_ARRAY | COLUMN_DATA_ONLY;
        table_column(table, .key = "use", .title = label, .flags = COLUMN_TEXT_ONLY);
        table_column(table, .key = "loaded", .member = label, .type = COLUMN_BOOL, .flags = flags);
        table_column(table, .key = "sampled", .member = label, .type = COLUMN_BOOL, .flags = flags);
        table_column(table, .key = "percent", .member = label, .type = COLUMN_PERCENT,
                     .flags = flags);
    }
    table_column(table, .key = "category", .title = "Category");
    table_column(table, .key = "image", .flags = COLUMN_DATA_ONLY);
    table_column(table, .key = "path", .title = "Library");
    return table;
}

static void add_use(struct table *table, const struct library_use *use) {
    if (use->sampled)
        table_printf(table, "%6.2f%%", use->percent);
    else
        table_text(table, use->loaded ? "no samples" : "not loaded");
    table_int(table, use->loaded);
    table_int(table, use->sampled);
    table_real(table, use->percent);
}

static struct error *build(struct run *const *runs, size_t run_count,
                           const struct view_options *options, struct report *report) {
    AUTO(categories_deinit) struct categories categories;
    TRY(categories_init(&categories, runs, run_count, options));
    AUTO(libraries_deinit) struct libraries libraries;
    TRY(libraries_init(&libraries, runs, run_count, &categories.rules));
    struct table *table = add_table(runs, run_count, report);
    vec_each (library, &libraries.list) {
        if (library->most_percent < options->threshold)
            continue;
        table_row(table, 0);
        for (size_t i = 0; i < run_count; i++)
            add_use(table, &library->runs[i]);
        table_text(table, categories_library_column(&categories, library->name, library->category));
        table_text(table, library->name);
        table_text(table, library->path);
    }
    return NULL;
}

const struct view view_libraries = {
    .name = "libraries",
    .summary = "every library that was loaded, and whether it was sampled",
    .has_categories = true,
    .build_across = build,
};
