#include "output/text/layout.h"

#include "base/text.h"
#include "output/text/fit.h"
#include "output/text/text_cell.h"

enum {
    /* Names shrink to these widths before optional columns go, and to the least one after. */
    FAIR_SYMBOL_WIDTH = 28,
    FAIR_TEXT_WIDTH = 14,
    LEAST_WIDTH = 10,
    CRAMPED_SYMBOL_WIDTH = 16, /* below it, rows take two lines if they can */
    SECOND_MARGIN = 4,
    BAND_NAME_WIDTH = 48,
    UPPER_HEADING_WIDTH = 24, /* that a heading may claim, if its columns are narrower */
};

const char *layout_printable(struct layout *layout, const char *text) {
    layout->scratch.count = 0;
    text_append_printable(&layout->scratch, text);
    return buffer_string(&layout->scratch);
}

size_t layout_lead_width(const struct layout *layout, const struct column *column, size_t row) {
    if (column->flags & COLUMN_BRANCHES)
        return fit_width(layout->branches.at[row]);
    return column->flags & COLUMN_INDENTED ? (size_t)layout->table->depths.at[row] * LAYOUT_INDENT
                                           : 0;
}

static void measure(struct layout *layout) {
    const struct table *table = layout->table;
    vec_each (column, &table->columns) {
        if (column->flags & (COLUMN_DATA_ONLY | COLUMN_SECTION))
            continue;
        if (column->flags & COLUMN_BRANCHES)
            text_branches(table, layout->row_count, layout->style->width / 3, &layout->branches);
        struct slot slot = {column, (size_t)(column - table->columns.at)};
        slot.wanted = slot.least = fit_width(layout_printable(layout, column->title));
        slot.is_blank = true;
        for (size_t row = 0; row < layout->row_count; row++) {
            size_t width = layout_lead_width(layout, column, row) +
                           fit_width(text_cell(table, row, slot.index, &layout->scratch));
            slot.wanted = MAX(slot.wanted, width);
            slot.is_blank &= !width;
        }
        vec_push(&layout->first.slots, slot);
    }
}

size_t line_group_size(const struct line *line, const struct slot *first, size_t *ret_width) {
    const struct slot *slot = first, *end = line->slots.at + line->slots.count;
    *ret_width = first->width;
    while (++slot < end && first->column->above && slot->column->above == first->column->above)
        *ret_width += LAYOUT_GAP + slot->width;
    return (size_t)(slot - first);
}

/* Sets the widths, with symbols and other text capped, and returns that of a line. */
static size_t set_widths(struct layout *layout, struct line *line, size_t symbol_cap,
                         size_t text_cap) {
    vec_each (slot, &line->slots) {
        size_t cap = slot->column->type == COLUMN_SYMBOL ? symbol_cap : text_cap;
        if (slot->column->flags & COLUMN_BRANCHES)
            cap = MAX(cap, layout->style->width / 3 + LEAST_WIDTH);
        if (slot->column->flags & COLUMN_INDENTED)
            cap = MAX(cap, FAIR_SYMBOL_WIDTH);
        if (layout->table->is_banded && cap != SIZE_MAX)
            cap = BAND_NAME_WIDTH;
        slot->width = column_is_name(slot->column)
                          ? MIN(slot->wanted, MAX(cap, MIN(slot->least, FAIR_TEXT_WIDTH)))
                          : slot->wanted;
    }
    size_t total = 0;
    for (size_t at = 0, width; at < line->slots.count; total += LAYOUT_GAP + width) {
        struct slot *first = &line->slots.at[at];
        at += line_group_size(line, first, &width);
        size_t above =
            first->column->above ? fit_width(layout_printable(layout, first->column->above)) : 0;
        size_t claimed = MIN(above, MAX(text_cap, UPPER_HEADING_WIDTH));
        if (claimed > width) {
            first->width += claimed - width;
            width = claimed;
        }
    }
    return line->margin + total - MIN(total, LAYOUT_GAP);
}

/* Drops the last optional column, and those that are its like in other groups. */
static bool drop_optional(struct layout *layout, struct line *line) {
    const struct column *last = NULL;
    vec_each (slot, &line->slots)
        if (slot->column->flags & COLUMN_OPTIONAL)
            last = slot->column;
    if (!last)
        return false;
    size_t kept = 0;
    vec_each (slot, &line->slots)
        if (!(slot->column->flags & COLUMN_OPTIONAL) ||
            strcmp(slot->column->title, last->title) != 0)
            line->slots.at[kept++] = *slot;
    layout->dropped_columns += line->slots.count - kept;
    line->slots.count = kept;
    return true;
}

/* Drops the columns under the last upper heading, such as an event's, if two more remain. */
static bool drop_group(struct layout *layout, struct line *line) {
    size_t groups = 0, first = 0, size = 0;
    for (size_t at = 0, step, width; at < line->slots.count; at += step) {
        step = line_group_size(line, &line->slots.at[at], &width);
        if (line->slots.at[at].column->above) {
            groups++;
            first = at;
            size = step;
        }
    }
    if (groups <= 2)
        return false;
    line->slots.count -= size;
    layout->dropped_columns += size;
    memmove(&line->slots.at[first], &line->slots.at[first + size],
            (line->slots.count - first) * sizeof *line->slots.at);
    return true;
}

static void drop_blank(struct line *line) {
    size_t kept = 0;
    vec_each (slot, &line->slots)
        if (!slot->is_blank)
            line->slots.at[kept++] = *slot;
    line->slots.count = kept;
}

/* Returns how wide a symbol may be. */
static size_t fit_line(struct layout *layout, struct line *line) {
    size_t page = layout->style->width;
    if (set_widths(layout, line, SIZE_MAX, SIZE_MAX) <= page)
        return SIZE_MAX;
    while (set_widths(layout, line, FAIR_SYMBOL_WIDTH, FAIR_TEXT_WIDTH) > page &&
           (drop_optional(layout, line) || drop_group(layout, line)))
        continue;
    size_t cap = 2 * page;
    while (set_widths(layout, line, cap,
                      MAX(cap * FAIR_TEXT_WIDTH / FAIR_SYMBOL_WIDTH, LEAST_WIDTH)) > page &&
           cap > LEAST_WIDTH)
        cap--;
    return cap;
}

/* Of the wider of two lines that break before slot `at`, if no name is wider than `cap`. */
static size_t wider_line(const struct line *line, size_t at, size_t cap) {
    size_t widths[2] = {0, SECOND_MARGIN};
    for (size_t i = 0; i < line->slots.count; i++) {
        const struct slot *slot = &line->slots.at[i];
        widths[i >= at] +=
            LAYOUT_GAP + (column_is_name(slot->column) ? MIN(slot->wanted, cap) : slot->wanted);
    }
    return MAX(widths[0], widths[1]) - LAYOUT_GAP;
}

/* The name before which two lines fit best, and then are most alike in width; 0 if the rows cannot
 * be broken. */
static size_t choose_break(const struct line *line, size_t page) {
    size_t best = 0, best_width = SIZE_MAX;
    for (size_t at = 0; at < line->slots.count; at++) {
        const struct column *column = line->slots.at[at].column;
        if (column->flags & (COLUMN_BRANCHES | COLUMN_INDENTED))
            return 0;
        size_t excess = MAX(wider_line(line, at, LEAST_WIDTH), page) - page;
        size_t width = wider_line(line, at, BAND_NAME_WIDTH) + excess * page;
        if (at && column_is_name(column) && width < best_width) {
            best = at;
            best_width = width;
        }
    }
    return best;
}

static void fit_page(struct layout *layout) {
    struct line *first = &layout->first;
    if (layout->table->is_banded) {
        fit_line(layout, first);
        return;
    }
    if (set_widths(layout, first, SIZE_MAX, SIZE_MAX) <= layout->style->width)
        return;
    drop_blank(first);
    size_t count = first->slots.count, at = choose_break(first, layout->style->width);
    AUTO_FREE struct slot *all = xmemdup(first->slots.at, count * sizeof *all);
    if (fit_line(layout, first) >= CRAMPED_SYMBOL_WIDTH || !at)
        return;
    first->slots.count = layout->dropped_columns = 0;
    for (size_t i = 0; i < count; i++) {
        struct line *line = i < at ? first : &layout->second;
        vec_push(&line->slots, all[i]);
    }
    fit_line(layout, first);
    fit_line(layout, &layout->second);
}

void layout_init(struct layout *layout, const struct table *table, const struct text_style *style) {
    *layout = (struct layout){table, style, .second.margin = SECOND_MARGIN};
    layout->row_count =
        MIN(table_row_count(table), table->text_limit ? table->text_limit : SIZE_MAX);
    measure(layout);
    if (!table->is_record && !table->is_list)
        fit_page(layout);
}

void layout_deinit(struct layout *layout) {
    vec_free(&layout->first.slots);
    vec_free(&layout->second.slots);
    text_list_free(&layout->branches);
    buffer_deinit(&layout->scratch);
}
