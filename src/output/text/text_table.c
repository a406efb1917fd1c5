#include "output/text/text_table.h"

#include "analysis/table/units.h"
#include "base/text.h"
#include "output/text/fit.h"
#include "output/text/text_cell.h"

enum {
    GAP = 2,
    INDENT = 2,
    /* Names shrink to these widths before optional columns go, and to the least one after. */
    FAIR_SYMBOL_WIDTH = 28,
    FAIR_TEXT_WIDTH = 14,
    LEAST_WIDTH = 10,
    BAND_NAME_WIDTH = 48,
    UPPER_HEADING_WIDTH = 24, /* that a heading may claim, if its columns are narrower */
    HOT_PERCENT = 10,
};

struct slot {
    const struct column *column;
    size_t index;
    size_t wanted; /* the width of its widest cell */
    size_t width;
};

struct layout {
    const struct table *table;
    const struct text_style *style;
    size_t row_count, dropped_columns;
    VEC(struct slot) slots;
    owned_text_list branches;
    struct buffer scratch;
};

static void layout_deinit(struct layout *layout) {
    vec_free(&layout->slots);
    text_list_free(&layout->branches);
    buffer_deinit(&layout->scratch);
}

static bool is_name(const struct column *column) {
    return (column->type == COLUMN_TEXT || column->type == COLUMN_SYMBOL) &&
           !(column->flags & COLUMN_RIGHT);
}

static bool is_left_aligned(const struct column *column) {
    return is_name(column) || column->type == COLUMN_HISTOGRAM;
}

static const char *printable(struct layout *layout, const char *text) {
    layout->scratch.count = 0;
    text_append_printable(&layout->scratch, text);
    return buffer_string(&layout->scratch);
}

static size_t lead_width(const struct layout *layout, const struct column *column, size_t row) {
    if (column->flags & COLUMN_BRANCHES)
        return fit_width(layout->branches.at[row]);
    return column->flags & COLUMN_INDENTED ? (size_t)layout->table->depths.at[row] * INDENT : 0;
}

static void measure(struct layout *layout) {
    const struct table *table = layout->table;
    vec_each (column, &table->columns) {
        if (column->flags & (COLUMN_DATA_ONLY | COLUMN_SECTION))
            continue;
        if (column->flags & COLUMN_BRANCHES)
            text_branches(table, layout->row_count, layout->style->width / 3, &layout->branches);
        struct slot slot = {column, (size_t)(column - table->columns.at)};
        slot.wanted = fit_width(printable(layout, column->title));
        for (size_t row = 0; row < layout->row_count; row++) {
            size_t width = lead_width(layout, column, row) +
                           fit_width(text_cell(table, row, slot.index, &layout->scratch));
            slot.wanted = MAX(slot.wanted, width);
        }
        vec_push(&layout->slots, slot);
    }
}

/* How many slots from `first` on share its upper heading, and how wide they are together. */
static size_t group_size(const struct layout *layout, const struct slot *first, size_t *ret_width) {
    const struct slot *slot = first, *end = layout->slots.at + layout->slots.count;
    *ret_width = first->width;
    while (++slot < end && first->column->above && slot->column->above == first->column->above)
        *ret_width += GAP + slot->width;
    return (size_t)(slot - first);
}

/* Sets the widths, with symbols and other text capped, and returns that of a line. */
static size_t set_widths(struct layout *layout, size_t symbol_cap, size_t text_cap) {
    vec_each (slot, &layout->slots) {
        size_t cap = slot->column->type == COLUMN_SYMBOL ? symbol_cap : text_cap;
        if (slot->column->flags & COLUMN_BRANCHES)
            cap = MAX(cap, layout->style->width / 3 + LEAST_WIDTH);
        if (slot->column->flags & COLUMN_INDENTED)
            cap = MAX(cap, FAIR_SYMBOL_WIDTH);
        if (layout->table->is_banded && cap != SIZE_MAX)
            cap = BAND_NAME_WIDTH;
        slot->width = is_name(slot->column) ? MIN(slot->wanted, cap) : slot->wanted;
    }
    size_t line = 0;
    for (size_t at = 0, width; at < layout->slots.count; line += GAP + width) {
        struct slot *first = &layout->slots.at[at];
        at += group_size(layout, first, &width);
        size_t above =
            first->column->above ? fit_width(printable(layout, first->column->above)) : 0;
        size_t claimed = MIN(above, MAX(text_cap, UPPER_HEADING_WIDTH));
        if (claimed > width) {
            first->width += claimed - width;
            width = claimed;
        }
    }
    return line - MIN(line, GAP);
}

/* Drops the last optional column, and those that are its like in other groups. */
static bool drop_optional(struct layout *layout) {
    const struct column *last = NULL;
    vec_each (slot, &layout->slots)
        if (slot->column->flags & COLUMN_OPTIONAL)
            last = slot->column;
    if (!last)
        return false;
    size_t kept = 0;
    vec_each (slot, &layout->slots)
        if (!(slot->column->flags & COLUMN_OPTIONAL) || slot->column->title != last->title)
            layout->slots.at[kept++] = *slot;
    layout->dropped_columns += layout->slots.count - kept;
    layout->slots.count = kept;
    return true;
}

/* Drops the columns under the last upper heading, such as an event's, if two more remain. */
static bool drop_group(struct layout *layout) {
    size_t groups = 0, first = 0, size = 0;
    for (size_t at = 0, step, width; at < layout->slots.count; at += step) {
        step = group_size(layout, &layout->slots.at[at], &width);
        if (layout->slots.at[at].column->above) {
            groups++;
            first = at;
            size = step;
        }
    }
    if (groups <= 2)
        return false;
    layout->slots.count -= size;
    layout->dropped_columns += size;
    memmove(&layout->slots.at[first], &layout->slots.at[first + size],
            (layout->slots.count - first) * sizeof *layout->slots.at);
    return true;
}

static void fit_page(struct layout *layout) {
    size_t page = layout->style->width;
    if (set_widths(layout, SIZE_MAX, SIZE_MAX) <= page)
        return;
    while (set_widths(layout, FAIR_SYMBOL_WIDTH, FAIR_TEXT_WIDTH) > page &&
           (drop_optional(layout) || drop_group(layout)))
        continue;
    for (size_t cap = 2 * page; cap > LEAST_WIDTH; cap--)
        if (set_widths(layout, cap, MAX(cap * FAIR_TEXT_WIDTH / FAIR_SYMBOL_WIDTH, LEAST_WIDTH)) <=
            page)
            return;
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

static void write_headings(struct layout *layout, bool upper, struct buffer *out) {
    size_t column = 0;
    for (size_t at = 0, start = 0, width; at < layout->slots.count; start += width + GAP) {
        const struct slot *slot = &layout->slots.at[at];
        width = slot->width;
        at += upper ? group_size(layout, slot, &width) : 1;
        const char *heading = upper ? slot->column->above : slot->column->title;
        AUTO(buffer_deinit) struct buffer text = {0};
        fit_text(&text, printable(layout, heading ? heading : ""), width);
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

static void write_row(struct layout *layout, size_t row, struct buffer *out) {
    AUTO(buffer_deinit) struct buffer fitted = {0};
    size_t column = 0, start = 0;
    if (row && layout->table->is_spaced && !layout->table->depths.at[row])
        buffer_char(out, '\n');
    vec_each (slot, &layout->slots) {
        const char *text = text_cell(layout->table, row, slot->index, &layout->scratch);
        size_t lead = MIN(lead_width(layout, slot->column, row), slot->width - !!slot->width);
        size_t room = slot->width - lead;
        if (slot->column->flags & COLUMN_BRANCHES)
            place(layout, layout->branches.at[row], INK_FAINT, start, &column, out);
        fitted.count = 0;
        if (slot->column->type == COLUMN_SYMBOL)
            fit_symbol(&fitted, text, room);
        else if (slot == vec_last(&layout->slots) && is_name(slot->column) && strchr(text, ' '))
            fit_paragraph(&fitted, text, start + lead, start + lead, layout->style->width);
        else
            fit_text(&fitted, text, room);
        text = buffer_string(&fitted);
        size_t padding = is_left_aligned(slot->column) ? lead : slot->width - fit_width(text);
        place(layout, text, ink_of(slot->column, table_cell(layout->table, row, slot->index)),
              start + padding, &column, out);
        start += slot->width + GAP;
    }
    buffer_char(out, '\n');
    buffer_drain(out);
}

static const char *how_to_see_more(const struct table *table) {
    if (table->more)
        return table->more;
    return strcmp(table->key, "rows") ? "--format json" : "--limit 0 shows all";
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
    vec_each (slot, &layout->slots)
        if (!table_cell(layout->table, row, slot->index)->is_null)
            indent = MAX(indent, fit_width(printable(layout, slot->column->title)) + GAP);
    vec_each (slot, &layout->slots) {
        if (table_cell(layout->table, row, slot->index)->is_null)
            continue;
        const char *title = printable(layout, slot->column->title);
        buffer_text(out, title);
        fit_spaces(out, indent - fit_width(title));
        fit_paragraph(out, text_cell(layout->table, row, slot->index, &layout->scratch), indent,
                      indent, layout->style->width);
        buffer_char(out, '\n');
    }
}

static void write_list_item(struct layout *layout, size_t row, struct buffer *out) {
    vec_each (slot, &layout->slots) {
        const char *ink = slot == vec_last(&layout->slots) ? INK_FAINT : NULL;
        buffer_text(out, slot == layout->slots.at ? "- " : "  ");
        ink_begin(layout->style, ink, out);
        fit_paragraph(out, text_cell(layout->table, row, slot->index, &layout->scratch), INDENT,
                      INDENT, MIN(layout->style->width, PROSE_WIDTH));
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
    fit_text(out, printable(layout, section), layout->style->width - 1);
    ink_end(layout->style, INK_BOLD, out);
    buffer_text(out, ":\n");
}

static void write_rows(struct layout *layout, struct buffer *out) {
    const struct table *table = layout->table;
    if (!table->is_record && !table->is_list) {
        write_headings(layout, true, out);
        write_headings(layout, false, out);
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
    struct slot *slots = layout->slots.at;
    size_t all = layout->slots.count, fitting = 1, width = slots->width;
    for (; fitting < all; fitting++) {
        width += GAP + slots[fitting].width;
        if (width > layout->style->width && fitting > 1)
            break;
    }
    layout->slots.count = fitting;
    write_rows(layout, out);
    memmove(slots + 1, slots + fitting, (all - fitting) * sizeof *slots);
    layout->slots.count = 1 + all - fitting;
    return fitting < all;
}

void text_table(const struct table *table, const struct text_style *style, struct buffer *out) {
    AUTO(layout_deinit) struct layout layout = {.table = table, .style = style};
    layout.row_count =
        MIN(table_row_count(table), table->text_limit ? table->text_limit : SIZE_MAX);
    measure(&layout);
    if (!table->is_record && !table->is_list)
        fit_page(&layout);
    if (table->is_banded)
        while (write_band(&layout, out))
            buffer_char(out, '\n');
    else
        write_rows(&layout, out);
    write_omissions(&layout, out);
}
