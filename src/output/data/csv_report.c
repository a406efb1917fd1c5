#include "output/data/csv_report.h"

#include <inttypes.h>

#include "base/text.h"

static void write_text(const char *text, struct buffer *out) {
    AUTO(buffer_deinit) struct buffer clean = {0};
    if (strspn(text + strspn(text, " "), "=+-@"))
        buffer_char(&clean, '\'');
    text_append_printable(&clean, text);
    const char *field = buffer_string(&clean);
    if (!strpbrk(field, ",;\"")) {
        buffer_text(out, field);
        return;
    }
    buffer_char(out, '"');
    for (; *field; field++)
        buffer_bytes(out, *field == '"' ? "\"\"" : field, *field == '"' ? 2 : 1);
    buffer_char(out, '"');
}

static void write_heading(const struct column *column, struct buffer *out) {
    AUTO_FREE char *heading =
        column->member ? xasprintf("%s:%s", column->key, column->member) : xstrdup(column->key);
    write_text(heading, out);
}

static void write_cell(const struct table *table, enum column_type type, const struct cell *cell,
                       struct buffer *out) {
    switch (type) {
    case COLUMN_TEXT:
    case COLUMN_SYMBOL:
        write_text(cell->text, out);
        break;
    case COLUMN_INT:
    case COLUMN_NANOSECONDS:
    case COLUMN_BYTES:
        buffer_printf(out, "%" PRId64, cell->integer);
        break;
    case COLUMN_ADDRESS:
        buffer_printf(out, "0x%" PRIx64, (uint64_t)cell->integer);
        break;
    case COLUMN_BOOL:
        buffer_text(out, cell->integer ? "true" : "false");
        break;
    case COLUMN_REAL:
    case COLUMN_PERCENT:
    case COLUMN_SECONDS:
        buffer_printf(out, "%.12g", cell->real);
        break;
    case COLUMN_HISTOGRAM:
        for (uint32_t i = 0; i < cell->list.count; i++)
            buffer_printf(out, "%s%" PRIu64, i ? " " : "", table->counts.at[cell->list.first + i]);
        break;
    }
}

/* The headings if `cells` is NULL. */
static void write_line(const struct table *table, const struct cell *cells, struct buffer *out) {
    const char *separator = "";
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct column *column = &table->columns.at[i];
        if (column->flags & COLUMN_TEXT_ONLY)
            continue;
        buffer_text(out, separator);
        separator = ",";
        if (!cells)
            write_heading(column, out);
        else if (!cells[i].is_null)
            write_cell(table, column->type, &cells[i], out);
    }
    buffer_char(out, '\n');
    buffer_drain(out);
}

void csv_table(const struct table *table, struct buffer *out) {
    write_line(table, NULL, out);
    for (size_t row = 0; row < table_row_count(table); row++)
        write_line(table, table_cell(table, row, 0), out);
}
