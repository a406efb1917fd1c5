/* The page that text is written on. */
#pragma once
#include <stdbool.h>

#include "base/buffer.h"

struct table;

/* Where a row of a table begins in the output. */
struct text_row {
    const struct table *table;
    size_t row, offset;
};

typedef VEC(struct text_row) text_row_list;

struct text_style {
    size_t width; /* in columns; SIZE_MAX for no limit */
    bool colour;
    text_row_list *rows; /* if set, gets each row that is written, to a buffer without a stream */
};

/* Longer lines of sentences are hard to read, however wide the page. */
enum {
    PROSE_WIDTH = 100,
};

#define INK_BOLD "1"
#define INK_FAINT "2"
#define INK_RED "31"
#define INK_YELLOW "33"

/* What is appended between the two is in that ink. NULL is the usual one. */
static inline void ink_begin(const struct text_style *style, const char *ink, struct buffer *out) {
    if (style->colour && ink)
        buffer_printf(out, "\033[%sm", ink);
}

static inline void ink_end(const struct text_style *style, const char *ink, struct buffer *out) {
    if (style->colour && ink)
        buffer_text(out, "\033[m");
}
