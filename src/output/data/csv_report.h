/* A table as CSV: a line of headings, then its rows, quoted as RFC 4180 asks. Text that a
 * spreadsheet would run as a formula gets an apostrophe before it. */
#pragma once
#include "analysis/table/table.h"
#include "base/buffer.h"

void csv_table(const struct table *table, struct buffer *out);
