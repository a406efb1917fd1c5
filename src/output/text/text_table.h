/* A table in aligned columns. To fit the page it first shortens long names, then drops optional
 * columns, then the last of many events. It says when it leaves out rows or columns. */
#pragma once
#include "analysis/table/table.h"
#include "output/text/text_style.h"

void text_table(const struct table *table, const struct text_style *style, struct buffer *out);
