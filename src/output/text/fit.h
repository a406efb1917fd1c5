/* Making text fit a terminal. All of it takes printable text, and counts in screen columns. */
#pragma once
#include "base/buffer.h"

size_t fit_width(const char *text);
/* Appends `text`, with an ellipsis for its middle if it is wider than `width`. */
void fit_text(struct buffer *out, const char *text, size_t width);
/* The same, with the ellipsis for its end. `width` is not 0. */
void fit_start(struct buffer *out, const char *text, size_t width);
/* The same for a C++ or Rust function. Template arguments and parameters go first, innermost
 * first, then the outer scopes; the function's own name stays longest. */
void fit_symbol(struct buffer *out, const char *name, size_t width);
/* Appends `text` to a line that has reached `column`, breaking it at spaces into lines that
 * start at `indent` and end by `width`. */
void fit_paragraph(struct buffer *out, const char *text, size_t column, size_t indent,
                   size_t width);

static inline void fit_spaces(struct buffer *out, size_t count) {
    memset(buffer_claim(out, count), ' ', count);
}
