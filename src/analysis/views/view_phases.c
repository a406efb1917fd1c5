#include "analysis/views/phase_table.h"
#include "analysis/views/view.h"

static struct error *build(struct run *run, const struct view_options *options,
                           struct report *report) {
    return phase_table_add(run, options, false, report);
}

const struct view view_phases = {
    .name = "phases",
    .summary = "OpenMP regions and the work before MPI calls, and how even each is",
    .detail = DETAIL_CODE,
    .has_categories = true,
    .needs_all_records = true,
    .build = build,
};
