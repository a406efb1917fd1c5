#include "analysis/stacks/inclusive.h"

void inclusive_add_columns(const struct report *report, struct table *table) {
    vec_each (event, &report->events) {
        const char *above = report->events.count > 1 ? event->label : NULL;
        table_column(table, "samples", event->label, "samples", above, COLUMN_INT,
                     COLUMN_IN_ARRAY | (above ? COLUMN_DATA_ONLY : COLUMN_OPTIONAL));
        table_column(table, "percent", event->label, "total %", above, COLUMN_PERCENT,
                     COLUMN_IN_ARRAY);
        table_column(table, "self_samples", event->label, NULL, above, COLUMN_INT,
                     COLUMN_IN_ARRAY | COLUMN_DATA_ONLY);
        table_column(table, "self_percent", event->label, "self %", above, COLUMN_PERCENT,
                     COLUMN_IN_ARRAY | COLUMN_QUIET);
    }
}

void inclusive_add_cells(const struct series_set *set, const struct tally *total,
                         const struct tally *self, struct table *table) {
    for (size_t i = 0; i < set->all.count; i++) {
        uint64_t whole = set->all.at[i].total.weight;
        table_int(table, (int64_t)total[i].samples);
        table_real(table, percent_of(total[i].weight, whole));
        if (self) {
            table_int(table, (int64_t)self[i].samples);
            table_real(table, percent_of(self[i].weight, whole));
        } else {
            table_null(table);
            table_null(table);
        }
    }
}

void inclusive_check_stacks(const struct series_set *set, struct report *report) {
    for (size_t i = 0; i < set->run_count; i++) {
        const struct dict *dict = set->runs[i]->dict;
        bool has_callers = false;
        vec_each (stack, &dict->stacks)
            has_callers |= stack->key.parent > STACK_TRUNCATED;
        if (!has_callers && dict->stacks.count > STACK_TRUNCATED + 1)
            report_note(report, "%s has no call stacks, so callers are not known.",
                        set->runs[i]->label);
    }
}
