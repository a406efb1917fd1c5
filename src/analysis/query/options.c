#include "analysis/query/options.h"

void view_apply_limit(const struct view_options *options, struct report *report) {
    if (!options->has_limit)
        return;
    struct table *rows = report_find_table(report, "rows");
    if (rows && !(rows->columns.count && rows->columns.at[0].flags & COLUMN_SECTION))
        table_cut(rows, options->limit);
    vec_each (table, &report->tables)
        if ((*table)->text_limit && *table != rows)
            (*table)->text_limit = options->limit;
}
