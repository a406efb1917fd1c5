#include "output/text/text_table.h"

#include "analysis/table/units.h"
#include "output/text/fit.h"
#include "output/text/layout.h"
#include "output/text/text_cell.h"

enum {
    HOT_PERCENT = 10,
};

static bool is_left_aligned(const struct column *column) {
    return column_is_name(column) || column->type == COLUMN_HISTOGRAM;
}

/* Pads the line, which has reached `*column`, and appends text that starts at `start`. */
static void place(const struct layout *layout, const char *text, const char *ink, size_t start,
                  size_t *column, struct buffer *out) {
    if (!*text)
        return;
    fit_spaces(out, start - MIN(start, *column));
    ink_begin(layout->style, ink, out);
    buffer_text(out, text);
    ink_end(layout->style, ink, out);
    *column = MAX(start, *column) + fit_width(text);
}

static void write_headings(struct layout *layout, const struct line *line, bool upper,
                           struct buffer *out) {
    size_t column = 0;
    for (size_t at = 0, start = line->margin, width; at < line->slots.count;
         start += width + LAYOUT_GAP) {
        const struct slot *slot = &line->slots.at[at];
        width = slot->width;
        at += upper ? line_group_size(line, slot, &width) : 1;
        const char *heading = upper ? slot->column->above : slot->column->title;
        AUTO(buffer_deinit) struct buffer text = {0};
        fit_text(&text, layout_printable(layout, heading ? heading : ""), width);
        size_t padding =
            is_left_aligned(slot->column) ? 0 : width - fit_width(buffer_string(&text));
        place(layout, buffer_string(&text), INK_BOLD, start + padding, &column, out);
    }
    if (column)
        buffer_char(out, '\n');
}

static const char *ink_of(const struct column *column, const struct cell *cell) {
    if (cell->is_null || (column->type == COLUMN_PERCENT && cell->real == 0))
        return INK_FAINT;
    return column->type == COLUMN_PERCENT && cell->real >= HOT_PERCENT ? INK_RED : NULL;
}

static void write_line(struct layout *layout, const struct line *line, size_t row,
                       struct buffer *out) {
    AUTO(buffer_deinit) struct buffer fitted = {0};
    size_t column = 0, start = line->margin;
    vec_each (slot, &line->slots) {
        const char *text = text_cell(layout->table, row, slot->index, &layout->scratch);
        size_t lead =
            MIN(layout_lead_width(layout, slot->column, row), slot->width - !!slot->width);
        size_t room = slot->width - lead;
        if (slot->column->flags & COLUMN_BRANCHES)
            place(layout, layout->branches.at[row], INK_FAINT, start, &column, out);
        fitted.count = 0;
        if (slot->column->type == COLUMN_SYMBOL)
            fit_symbol(&fitted, text, room);
        else if (slot == vec_last(&line->slots) && column_is_name(slot->column) &&
                 strchr(text, ' '))
            fit_paragraph(&fitted, text, start + lead, start + lead, layout->style->width);
        else
            fit_text(&fitted, text, room);
        text = buffer_string(&fitted);
        size_t padding = is_left_aligned(slot->column) ? lead : slot->width - fit_width(text);
        place(layout, text, ink_of(slot->column, table_cell(layout->table, row, slot->index)),
              start + padding, &column, out);
        start += slot->width + LAYOUT_GAP;
    }
    buffer_char(out, '\n');
}

static void write_row(struct layout *layout, size_t row, struct buffer *out) {
    if (row && layout->table->is_spaced && !layout->table->depths.at[row])
        buffer_char(out, '\n');
    write_line(layout, &layout->first, row, out);
    bool has_second = false;
    vec_each (slot, &layout->second.slots)
        has_second |= !table_cell(layout->table, row, slot->index)->is_null;
    if (has_second)
        write_line(layout, &layout->second, row, out);
    buffer_drain(out);
}

static const char *how_to_see_more(const struct table *table) {
    return table->more ? table->more : "--limit 0 shows all";
}

static void write_omissions(const struct layout *layout, struct buffer *out) {
    const struct table *table = layout->table;
    size_t rows = table_row_count(table) - layout->row_count + table->cut_rows;
    size_t columns = layout->dropped_columns;
    if (!rows && !columns)
        return;
    ink_begin(layout->style, INK_FAINT, out);
    buffer_text(out, "…");
    if (rows)
        buffer_printf(out, " %zu more row%s (%s)", rows, plural(rows), how_to_see_more(table));
    if (columns)
        buffer_printf(out, "%s %zu more column%s (--width 0)", rows ? "," : "", columns,
                      plural(columns));
    ink_end(layout->style, INK_FAINT, out);
    buffer_char(out, '\n');
}

/* A line of "title  value" for each column that has a value. */
static void write_record(struct layout *layout, size_t row, struct buffer *out) {
    size_t indent = 0;
    vec_each (slot, &layout->first.slots)
        if (!table_cell(layout->table, row, slot->index)->is_null)
            indent =
                MAX(indent, fit_width(layout_printable(layout, slot->column->title)) + LAYOUT_GAP);
    vec_each (slot, &layout->first.slots) {
        if (table_cell(layout->table, row, slot->index)->is_null)
            continue;
        const char *title = layout_printable(layout, slot->column->title);
        buffer_text(out, title);
        fit_spaces(out, indent - fit_width(title));
        fit_paragraph(out, text_cell(layout->table, row, slot->index, &layout->scratch), indent,
                      indent, layout->style->width);
        buffer_char(out, '\n');
    }
}

static void write_list_item(struct layout *layout, size_t row, struct buffer *out) {
    vec_each (slot, &layout->first.slots) {
        const char *ink = slot == vec_last(&layout->first.slots) ? INK_FAINT : NULL;
        buffer_text(out, slot == layout->first.slots.at ? "- " : "  ");
        ink_begin(layout->style, ink, out);
        fit_paragraph(out, text_cell(layout->table, row, slot->index, &layout->scratch),
                      LAYOUT_INDENT, LAYOUT_INDENT, MIN(layout->style->width, PROSE_WIDTH));
        ink_end(layout->style, ink, out);
        buffer_char(out, '\n');
    }
}

static void write_section(struct layout *layout, size_t row, struct buffer *out) {
    const struct table *table = layout->table;
    const char *section = table_cell(table, row, 0)->text;
    if (!(table->columns.at[0].flags & COLUMN_SECTION) ||
        (row && section == table_cell(table, row - 1, 0)->text))
        return;
    ink_begin(layout->style, INK_BOLD, out);
    fit_text(out, layout_printable(layout, section), layout->style->width - 1);
    ink_end(layout->style, INK_BOLD, out);
    buffer_text(out, ":\n");
}

static void write_rows(struct layout *layout, struct buffer *out) {
    const struct table *table = layout->table;
    if (!table->is_record && !table->is_list) {
        write_headings(layout, &layout->first, true, out);
        write_headings(layout, &layout->first, false, out);
        write_headings(layout, &layout->second, true, out);
        write_headings(layout, &layout->second, false, out);
    }
    for (size_t row = 0; row < layout->row_count; row++) {
        write_section(layout, row, out);
        if (layout->style->rows)
            vec_push(layout->style->rows, (struct text_row){table, row, out->count});
        (table->is_record ? write_record
         : table->is_list ? write_list_item
                          : write_row)(layout, row, out);
    }
}

/* Writes the columns that fit, and leaves the first with the rest. False if there is no rest. */
static bool write_band(struct layout *layout, struct buffer *out) {
    struct slot *slots = layout->first.slots.at;
    size_t all = layout->first.slots.count, fitting = 1, width = slots->width;
    for (; fitting < all; fitting++) {
        width += LAYOUT_GAP + slots[fitting].width;
        if (width > layout->style->width && fitting > 1)
            break;
    }
    layout->first.slots.count = fitting;
    write_rows(layout, out);
    memmove(slots + 1, slots + fitting, (all - fitting) * sizeof *slots);
    layout->first.slots.count = 1 + all - fitting;
    return fitting < all;
}

void text_table(const struct table *table, const struct text_style *style, struct buffer *out) {
    AUTO(layout_deinit) struct layout layout;
    layout_init(&layout, table, style);
    if (table->is_banded)
        while (write_band(&layout, out))
            buffer_char(out, '\n');
    else
        write_rows(&layout, out);
    write_omissions(&layout, out);
}
