/* Who allocates, who leaks, and who made the peak. */
#include "analysis/heap/heap_tables.h"
#include "analysis/views/view.h"

static struct error *build(struct run *run, const struct view_options *options,
                           struct report *report) {
    AUTO(heap_usage_deinit) struct heap_usage usage = {0};
    if (heap_is_recorded(run->dict)) {
        TRY(heap_usage_init(&usage, run));
        heap_add_totals(&usage, run, report);
        heap_add_history(&usage, run, report);
    } else {
        report_note(report, "%s has no heap profile: record with --heap", run->label);
    }
    heap_add_callers(&usage, run, options, "rows", report)->text_limit = VIEW_TEXT_ROWS;
    return NULL;
}

const struct view view_heap = {
    .name = "heap",
    .summary = "memory by caller: at the peak, live at the end, and allocated",
    .ignores_samples = true,
    .needs_all_records = true,
    .build = build,
};
