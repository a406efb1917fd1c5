/* One cell of a table as a person reads it. */
#pragma once
#include "analysis/table/table.h"
#include "base/buffer.h"

/* Replaces the contents of `scratch` with printable text, and returns it. */
const char *text_cell(const struct table *table, size_t row, size_t column, struct buffer *scratch);

/* The lines that join each of the first `row_count` rows to its parent: the caller frees them with
 * text_list_free. An only child stands right under its parent, so a deep stack moves to the right
 * only where it forks; past `width` columns, a count stands for the outer forks. */
void text_branches(const struct table *table, size_t row_count, size_t width, owned_text_list *ret);
