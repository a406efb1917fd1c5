#include "analysis/query/report.h"

struct report *report_create(const char *view) {
    struct report *report = xcalloc(1, sizeof *report);
    report->view = strtab_keep(&report->strings, view);
    return report;
}

void report_destroy(struct report *report) {
    if (!report)
        return;
    vec_each (table, &report->tables)
        table_destroy(*table);
    vec_free(&report->tables);
    vec_free(&report->heading);
    vec_free(&report->events);
    vec_free(&report->notes);
    vec_free(&report->warnings);
    strtab_deinit(&report->strings);
    free(report);
}

struct table *report_add_table(struct report *report, const char *key, const char *title) {
    vec_push(&report->tables, table_create(key, title));
    return *vec_last(&report->tables);
}

void report_add_event_columns(const struct report *report, struct table *table) {
    vec_each (event, &report->events) {
        const char *above = report->events.count > 1 ? event->label : NULL;
        table_column(table, "samples", event->label, "samples", above, COLUMN_INT,
                     COLUMN_IN_ARRAY | COLUMN_OPTIONAL);
        table_column(table, "percent", event->label, "%", above, COLUMN_PERCENT, COLUMN_IN_ARRAY);
    }
}

struct table *report_find_table(const struct report *report, const char *key) {
    vec_each (table, &report->tables)
        if (!strcmp((*table)->key, key))
            return *table;
    return NULL;
}

void report_say(struct report *report, text_list *list, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = xvasprintf(format, arguments);
    va_end(arguments);
    vec_push(list, strtab_keep(&report->strings, text));
}
