#include "analysis/stacks/callgraph.h"
#include "analysis/stacks/inclusive.h"
#include "analysis/table/ranking.h"
#include "analysis/table/units.h"
#include "analysis/views/view.h"

/* What text shows unless told otherwise. */
enum {
    TEXT_FUNCTIONS = 8,
    TEXT_CALLS = 5,
    TEXT_CALLS_OF_CHOSEN = 20,
};

enum relation {
    RELATION_CALLER,
    RELATION_CALLEE,
    RELATION_SELF,
};

struct listing {
    const struct calltree *tree;
    const struct callgraph *graph;
    const struct view_options *options;
    u32_list (*calls)[2]; /* by function, then by relation: heaviest first */
    size_t most_functions, most_calls;
    size_t hidden_functions, hidden_calls;
    struct table *table;
};

static void add_columns(const struct report *report, struct table *table) {
    table_column(table, "of_image", .flags = COLUMN_DATA_ONLY);
    table_column(table, "of_symbol", .flags = COLUMN_DATA_ONLY);
    table_column(table, "relation", .flags = COLUMN_DATA_ONLY);
    inclusive_add_columns(report, table);
    table_column(table, "image", .flags = COLUMN_OPTIONAL);
    table_column(table, "symbol", .flags = COLUMN_DATA_ONLY);
    table_column(table, "inlined", .type = COLUMN_BOOL, .flags = COLUMN_DATA_ONLY);
    table_column(table, "guessed", .type = COLUMN_BOOL, .flags = COLUMN_DATA_ONLY);
    table_column(table, "arrow", .title = "", .flags = COLUMN_TEXT_ONLY);
    table_column(table, "label", .title = "symbol", .type = COLUMN_SYMBOL,
                 .flags = COLUMN_TEXT_ONLY | COLUMN_INDENTED);
    table->is_spaced = true;
}

/* `call` is NULL for the function's own row. */
static void add_row(const struct listing *listing, uint32_t function, enum relation relation,
                    const struct call *call) {
    static const char *const names[] = {"caller", "callee", "self"};
    static const char *const arrows[] = {"from", "calls", ""};
    static const char *const inline_marks[] = {" [inlined here]", " [inlined]", ""};
    const struct callgraph *graph = listing->graph;
    const struct symbol_index_entry *functions = listing->tree->symbol_index.entries.at;
    const struct symbol_index_entry *other = &functions[function];
    const struct tally *total = &graph->total.at[function * graph->width];
    if (call) {
        other = &functions[relation == RELATION_CALLER ? call->key.caller : call->key.callee];
        total = &graph->call_total.at[map_index(&graph->calls, call) * graph->width];
    }
    bool is_inlined = call && call->is_inlined, is_guessed = call && call->is_guessed;
    struct table *table = listing->table;
    table_row(table, call != NULL);
    table_text(table, functions[function].image);
    table_text(table, functions[function].name);
    table_text(table, names[relation]);
    inclusive_add_cells(&listing->tree->series, total,
                        call ? NULL : &graph->self.at[function * graph->width], table);
    table_text(table, other->image);
    table_text(table, other->name);
    table_int(table, is_inlined);
    table_int(table, is_guessed);
    table_text(table, arrows[relation]);
    table_printf(table, "%s%s%s", other->name, is_inlined ? inline_marks[relation] : "",
                 is_guessed ? " [guessed]" : "");
}

static void add_function(struct listing *listing, uint32_t function) {
    add_row(listing, function, RELATION_SELF, NULL);
    for (enum relation relation = 0; relation < RELATION_SELF; relation++) {
        const u32_list *calls = &listing->calls[function][relation];
        size_t shown = MIN(calls->count, listing->most_calls);
        for (size_t i = 0; i < shown; i++)
            add_row(listing, function, relation, &listing->graph->calls.at[calls->at[i]]);
        listing->hidden_calls += calls->count - shown;
    }
}

static bool reaches_threshold(const struct listing *listing, const struct tally *tallies) {
    return series_largest_percent(&listing->tree->series, tallies) >= listing->options->threshold;
}

static void sort_calls(struct listing *listing) {
    const struct callgraph *graph = listing->graph;
    AUTO(vec_free) ranking order = {0};
    for (uint32_t call = 0; call < graph->calls.count; call++) {
        const struct tally *total = &graph->call_total.at[call * graph->width];
        if (reaches_threshold(listing, total))
            vec_push(&order, (struct ranked){series_rank(&listing->tree->series, total), call});
    }
    ranking_sort(&order);
    vec_each (item, &order) {
        const struct call *call = &graph->calls.at[item->id];
        vec_push(&listing->calls[call->key.callee][RELATION_CALLER], item->id);
        vec_push(&listing->calls[call->key.caller][RELATION_CALLEE], item->id);
    }
}

/* Named functions come in order of their totals; otherwise the hottest are those with the most
 * samples of their own, since the largest totals are always those of main and its callers. */
static void add_functions(struct listing *listing, bool were_named) {
    const struct callgraph *graph = listing->graph;
    const struct calltree *tree = listing->tree;
    AUTO(vec_free) ranking order = {0};
    for (uint32_t id = 0; id < tree->symbol_index.entries.count; id++) {
        const struct tally *total = &graph->total.at[id * graph->width];
        const struct tally *key = were_named ? total : &graph->self.at[id * graph->width];
        if (symbol_index_is_chosen(&tree->symbol_index, id) && reaches_threshold(listing, total))
            vec_push(&order, (struct ranked){series_rank(&tree->series, key), id});
    }
    ranking_sort(&order);
    size_t shown = MIN(order.count, listing->most_functions);
    for (size_t i = 0; i < shown; i++)
        add_function(listing, order.at[i].id);
    listing->hidden_functions = order.count - shown;
}

static struct error *build(struct run *const *runs, size_t run_count,
                           const struct view_options *options, struct report *report) {
    AUTO(calltree_deinit) struct calltree tree = {0};
    TRY(calltree_init(&tree, runs, run_count, options->no_inlines ? CALLTREE_NO_INLINES : 0));
    AUTO(callgraph_deinit) struct callgraph graph;
    callgraph_init(&graph, &tree);
    bool were_named = runs[0]->filter->symbols.count;
    struct listing listing = {&tree, &graph, options, .most_functions = SIZE_MAX,
                              .most_calls = SIZE_MAX};
    if (options->for_text && !options->has_limit && !options->has_threshold) {
        listing.most_functions = TEXT_FUNCTIONS;
        listing.most_calls = were_named ? TEXT_CALLS_OF_CHOSEN : TEXT_CALLS;
    }
    listing.calls = xcalloc(tree.symbol_index.entries.count, sizeof *listing.calls);
    listing.table = report_add_table(report, "rows", NULL);
    add_columns(report, listing.table);
    sort_calls(&listing);
    add_functions(&listing, were_named);
    if (listing.hidden_functions || listing.hidden_calls)
        report_note(report,
                    "Left out: %zu function%s and %zu smaller call%s. Choose with --symbol NAME, "
                    "or see all with --limit 0.",
                    listing.hidden_functions, plural(listing.hidden_functions),
                    listing.hidden_calls, plural(listing.hidden_calls));
    symbol_index_describe(&tree.symbol_index, report);
    inclusive_check_stacks(&tree.series, report);
    for (size_t id = 0; id < tree.symbol_index.entries.count; id++) {
        vec_free(&listing.calls[id][RELATION_CALLER]);
        vec_free(&listing.calls[id][RELATION_CALLEE]);
    }
    free(listing.calls);
    return NULL;
}

const struct view view_callers = {
    .name = "callers",
    .summary = "the callers and callees of --symbol, or of the hottest functions",
    .detail = DETAIL_LINES,
    .build_across = build,
};
