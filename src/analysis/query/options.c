#include "analysis/query/options.h"

void view_apply_limit(const struct view_options *options, struct report *report) {
    struct table *rows = report_find_table(report, "rows");
    if (options->has_limit && rows &&
        !(rows->columns.count && rows->columns.at[0].flags & COLUMN_SECTION))
        table_cut(rows, options->limit);
}
