#include "analysis/stacks/outliers.h"
#include "analysis/views/view.h"

static struct error *build(struct run *const *runs, size_t run_count,
                           const struct view_options *options, struct report *report) {
    AUTO(flat_deinit) struct flat flat = {0};
    TRY(options->inclusive
            ? flat_init_inclusive(&flat, runs, run_count, INDEX_BY_NAME, options->no_inlines)
            : flat_init(&flat, runs, run_count, INDEX_BY_SYMBOL));
    flat_add_table(&flat, options, "rows", NULL, report)->text_limit = VIEW_TEXT_ROWS;
    symbol_index_describe(&flat.symbol_index, report);
    return options->inclusive ? NULL : outliers_add(&flat, report);
}

const struct view view_symbols = {
    .name = "symbols",
    .summary = "each function's own samples, with the events side by side",
    .detail = DETAIL_LEAVES,
    .build_across = build,
};
