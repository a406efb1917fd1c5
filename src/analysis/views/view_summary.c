#include "analysis/code/findings_loops.h"
#include "analysis/heap/heap_tables.h"
#include "analysis/stacks/outliers.h"
#include "analysis/stacks/programs.h"
#include "analysis/views/quality.h"
#include "analysis/views/side_by_side.h"
#include "analysis/views/summary_parallel.h"
#include "analysis/views/unnamed_code.h"
#include "analysis/views/view.h"
#include "model/summary.h"

enum {
    TEXT_PROGRAMS = 5,
    TEXT_IMAGES = 5,
    TEXT_FUNCTIONS = 12,
};

static struct error *add_images(struct run *const *runs, size_t run_count,
                                const struct view_options *options, struct report *report) {
    AUTO(flat_deinit) struct flat images = {0};
    TRY(options->inclusive ? flat_init_inclusive(&images, runs, run_count, INDEX_BY_IMAGE, true)
                           : flat_init(&images, runs, run_count, INDEX_BY_IMAGE));
    struct table *table = flat_add_table(&images, options, "images", "Images", report);
    table->text_limit = TEXT_IMAGES;
    table->more = "--view images";
    return NULL;
}

static void mention_spans(struct run *const *runs, size_t run_count, struct report *report) {
    bool has_points = false;
    for (size_t i = 0; i < run_count; i++)
        has_points |= runs[i]->dict->points.count > 1 && !summary_is(runs[i]->dict);
    if (has_points)
        report_note(report, "Probes or tracepoints were recorded: --view spans times them.");
}

/* What each run has for itself. */
static struct error *add_own_parts(struct run *run, const struct view_options *options,
                                   struct report *report) {
    unnamed_code_advise(run, report);
    TRY(heap_add_summary(run, options, report));
    TRY(summary_add_categories(run, options, report));
    return findings_add_loops(run, options, report);
}

static struct error *build(struct run *const *runs, size_t run_count,
                           const struct view_options *options, struct report *report) {
    AUTO(flat_deinit) struct flat functions = {0};
    TRY(flat_init(&functions, runs, run_count, INDEX_BY_SYMBOL));
    struct table *table = programs_add(&functions.series, options, report);
    table->text_limit = TEXT_PROGRAMS;
    table->more = "--view threads";
    TRY(add_images(runs, run_count, options, report));
    AUTO(flat_deinit) struct flat inclusive = {0};
    if (options->inclusive)
        TRY(flat_init_inclusive(&inclusive, runs, run_count, INDEX_BY_NAME, options->no_inlines));
    table = flat_add_table(options->inclusive ? &inclusive : &functions, options, "rows",
                           "Functions", report);
    table->text_limit = TEXT_FUNCTIONS;
    table->more = "--view symbols";
    TRY(outliers_add(&functions, report));
    symbol_index_describe(&functions.symbol_index, report);
    TRY(side_by_side(add_own_parts, runs, run_count, options, report));
    TRY(quality_add(&functions.series, report));
    mention_spans(runs, run_count, report);
    return NULL;
}

const struct view view_summary = {
    .name = "summary",
    .summary = "what ran, where the time went, and how far to trust it",
    .has_categories = true,
    .build_across = build,
};
