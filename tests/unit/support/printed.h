/* Views of fake runs, and what their tables hold. */
#pragma once
#include "analysis/views/view.h"

struct report *printed_view(const char *name, struct run *const *runs, size_t run_count,
                            struct view_options options);
/* The chosen columns ("KEY" or "KEY:MEMBER", between commas) of a table as text shows their cells,
 * with spaces between cells and a newline after each row, must be `expected`. */
void assert_table(const struct report *report, const char *table_key, const char *columns,
                  const char *expected);
/* Whether a line of the heading, the notes or the warnings holds `fragment`. */
bool printed_says(const text_list *lines, const char *fragment);
