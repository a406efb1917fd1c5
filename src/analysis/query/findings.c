#include "analysis/query/findings.h"

struct table *findings_table(struct report *report) {
    struct table *table = report_find_table(report, "findings");
    if (table)
        return table;
    table = report_add_table(report, "findings", "Findings");
    table->is_list = true;
    table_column(table, .key = "kind", .flags = COLUMN_DATA_ONLY);
    table_column(table, .key = "message");
    table_column(table, .key = "evidence");
    return table;
}

void findings_add(struct report *report, const char *kind, const char *message,
                  const char *evidence_format, ...) {
    va_list arguments;
    va_start(arguments, evidence_format);
    AUTO_FREE char *evidence = xvasprintf(evidence_format, arguments);
    va_end(arguments);
    struct table *table = findings_table(report);
    table_row(table, 0);
    table_text(table, kind);
    table_text(table, message);
    table_text(table, evidence);
}
