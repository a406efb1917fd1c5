#include "analysis/table/table.h"

#include <assert.h>
#include <math.h>

static const char *keep(struct table *table, const char *text) {
    return text ? strtab_keep(&table->strings, text) : NULL;
}

struct table *table_create(const char *key, const char *title) {
    struct table *table = xcalloc(1, sizeof *table);
    table->key = keep(table, key);
    table->title = keep(table, title);
    return table;
}

void table_destroy(struct table *table) {
    if (!table)
        return;
    vec_free(&table->columns);
    vec_free(&table->cells);
    vec_free(&table->depths);
    vec_free(&table->counts);
    strtab_deinit(&table->strings);
    free(table);
}

void table_add_column(struct table *table, struct column column) {
    assert(table_row_count(table) <= (size_t)table->is_record);
    column.title = keep(table, column.title ? column.title : column.key);
    column.key = keep(table, column.key);
    column.member = keep(table, column.member);
    column.above = keep(table, column.above);
    vec_push(&table->columns, column);
}

void table_row(struct table *table, uint32_t depth) {
    assert(table->cells.count == table_row_count(table) * table->columns.count);
    vec_push(&table->depths, depth);
}

void table_text(struct table *table, const char *text) {
    vec_push(&table->cells, (struct cell){.text = keep(table, text), .is_null = !text});
}

void table_printf(struct table *table, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = xvasprintf(format, arguments);
    va_end(arguments);
    table_text(table, text);
}

void table_int(struct table *table, int64_t value) {
    vec_push(&table->cells, (struct cell){.integer = value});
}

void table_int_if(struct table *table, bool is_known, int64_t value) {
    vec_push(&table->cells, (struct cell){.integer = is_known ? value : 0, .is_null = !is_known});
}

void table_real(struct table *table, double value) {
    vec_push(&table->cells, (struct cell){.real = value, .is_null = !isfinite(value)});
}

void table_counts(struct table *table, const uint64_t *counts, size_t count) {
    vec_push(&table->cells, (struct cell){.list = {table->counts.count, count}});
    for (size_t i = 0; i < count; i++)
        vec_push(&table->counts, counts[i]);
}

void table_null(struct table *table) {
    vec_push(&table->cells, (struct cell){.is_null = true});
}

void table_cut(struct table *table, size_t limit) {
    size_t kept = MIN(limit, table_row_count(table));
    table->cut_rows += table_row_count(table) - kept;
    table->text_limit = 0;
    table->depths.count = kept;
    table->cells.count = kept * table->columns.count;
}

int table_find_column(const struct table *table, const char *key, const char *member) {
    vec_each (column, &table->columns)
        if (!strcmp(column->key, key) &&
            (!member || (column->member && !strcmp(column->member, member))))
            return (int)(column - table->columns.at);
    return -1;
}
