#include "analysis/stacks/calltree.h"
#include "analysis/stacks/inclusive.h"
#include "analysis/views/view.h"

/* Unless told otherwise, text folds branches below this fraction of what the tree holds. */
static const double text_fraction = 0.005;

static void add_columns(const struct report *report, struct table *table) {
    table_column(table, "depth", .type = COLUMN_INT, .flags = COLUMN_DATA_ONLY);
    inclusive_add_columns(report, table);
    table_column(table, "image", .flags = COLUMN_OPTIONAL);
    table_column(table, "symbol", .flags = COLUMN_DATA_ONLY);
    table_column(table, "inlined", .type = COLUMN_BOOL, .flags = COLUMN_DATA_ONLY);
    table_column(table, "guessed", .type = COLUMN_BOOL, .flags = COLUMN_DATA_ONLY);
    table_column(table, "label", .title = "symbol", .type = COLUMN_SYMBOL,
                 .flags = COLUMN_TEXT_ONLY | COLUMN_BRANCHES);
}

static void add_row(const struct calltree *tree, uint32_t id, int depth, struct table *table) {
    const struct calltree_node *node = &tree->nodes.at[id];
    const struct symbol_index_entry *function = &tree->symbol_index.entries.at[node->key.function];
    table_row(table, (uint32_t)depth);
    table_int(table, depth);
    inclusive_add_cells(&tree->series, calltree_total(tree, id), calltree_self(tree, id), table);
    table_text(table, function->image);
    table_text(table, function->name);
    table_int(table, node->key.is_inlined);
    table_int(table, node->is_guessed);
    table_printf(table, "%s%s%s%s", function->name, node->key.is_inlined ? " [inlined]" : "",
                 node->is_recursive ? " [recursive]" : "", node->is_guessed ? " [guessed]" : "");
}

static struct error *build(struct run *const *runs, size_t run_count,
                           const struct view_options *options, struct report *report) {
    AUTO(calltree_deinit) struct calltree tree = {0};
    TRY(calltree_init(&tree, runs, run_count,
                      (options->no_inlines ? CALLTREE_NO_INLINES : 0) |
                          (options->for_text ? CALLTREE_MERGE_RECURSION : 0)));
    double least = options->threshold;
    if (options->for_text && !options->has_threshold && !options->has_limit)
        least = text_fraction * series_largest_percent(&tree.series, calltree_total(&tree, 0));
    if (options->bottom_up)
        calltree_invert(&tree, least);
    size_t folded = calltree_link(&tree, least, options->has_limit ? options->limit : SIZE_MAX);

    struct table *table = report_add_table(
        report, "rows", options->bottom_up ? "Sampled functions, with their callers below" : NULL);
    add_columns(report, table);
    int depth = -1;
    for (uint32_t node = 0; (node = calltree_next(&tree, node, &depth));)
        add_row(&tree, node, depth, table);
    if (folded && options->has_limit)
        report_note(report, "Folded: %zu smaller branch%s.", folded, folded == 1 ? "" : "es");
    else if (folded)
        report_note(report, "Folded: %zu branch%s below %.2g %% (--threshold 0 shows all).", folded,
                    folded == 1 ? "" : "es", least);
    symbol_index_describe(&tree.symbol_index, report);
    inclusive_check_stacks(&tree.series, report);
    return NULL;
}

const struct view view_tree = {
    .name = "tree",
    .summary = "the call tree, top-down or --bottom-up",
    .detail = DETAIL_LINES,
    .build_across = build,
};
