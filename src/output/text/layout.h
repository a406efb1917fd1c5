/* How a table's columns share the width of a page. Names are shortened, then optional columns are
 * dropped. If that would leave too little of the names, each row takes a second line. */
#pragma once
#include "analysis/table/table.h"
#include "base/buffer.h"
#include "output/text/text_style.h"

enum {
    LAYOUT_GAP = 2,
    LAYOUT_INDENT = 2,
};

struct slot {
    const struct column *column;
    size_t index;
    size_t wanted; /* the width of its widest cell, or of its title */
    size_t least;  /* that of its title */
    size_t width;
    bool is_blank; /* in every row */
};

/* The columns of one line of each row. */
struct line {
    VEC(struct slot) slots;
    size_t margin;
};

struct layout {
    const struct table *table; /* borrowed, like the style */
    const struct text_style *style;
    size_t row_count, dropped_columns;
    struct line first, second; /* the second is mostly empty */
    owned_text_list branches;  /* by row */
    struct buffer scratch;
};

void layout_init(struct layout *layout, const struct table *table, const struct text_style *style);
void layout_deinit(struct layout *layout);

/* Valid until `scratch` is used again. */
const char *layout_printable(struct layout *layout, const char *text);
/* Of the indent or the branches before a cell. */
size_t layout_lead_width(const struct layout *layout, const struct column *column, size_t row);
/* How many slots from `first` on share its upper heading, and how wide they are together. */
size_t line_group_size(const struct line *line, const struct slot *first, size_t *ret_width);

static inline bool column_is_name(const struct column *column) {
    return (column->type == COLUMN_TEXT || column->type == COLUMN_SYMBOL) &&
           !(column->flags & COLUMN_RIGHT);
}
