#include "analysis/views/phase_table.h"
#include "analysis/views/view.h"

static struct error *build(struct run *run, const struct view_options *options,
                           struct report *report) {
    return phase_table_add(run, options, true, report);
}

const struct view view_regions = {
    .name = "regions",
    .summary = "OpenMP regions, with their teams' work and waiting",
    .detail = DETAIL_CODE,
    .has_categories = true,
    .needs_all_records = true,
    .build = build,
};
