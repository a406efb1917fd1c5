#include "analysis/stacks/flat.h"
#include "analysis/views/view.h"

static struct error *build(struct run *const *runs, size_t run_count,
                           const struct view_options *options, struct report *report) {
    AUTO(flat_deinit) struct flat flat = {0};
    TRY(options->inclusive ? flat_init_inclusive(&flat, runs, run_count, INDEX_BY_IMAGE, true)
                           : flat_init(&flat, runs, run_count, INDEX_BY_IMAGE));
    flat_add_table(&flat, options, "rows", NULL, report)->text_limit = VIEW_TEXT_ROWS;
    symbol_index_describe(&flat.symbol_index, report);
    return NULL;
}

const struct view view_images = {
    .name = "images",
    .summary = "the samples of each program, library and kernel module",
    .detail = DETAIL_LEAVES,
    .build_across = build,
};
