/* A pane of lines, as output/text writes them. Those of a table's rows know their function, and
 * keep the table's headings in sight. */
#pragma once
#include "analysis/query/report.h"
#include "tui/pane.h"

/* The cursor starts on `function` if that has a row, else on the first of the table "rows".
 * `function` may be NULL. */
struct pane *text_pane_of_report(const struct report *report, size_t width, const char *function);
/* The cursor starts on the first line that is inked as hot, if there is one. Its subject is
 * `function` throughout, which may be NULL. */
struct pane *text_pane_of_text(const char *text, const char *function);
