/* Findings: things about a run that are worth acting on, each with the figures behind it. They are
 * the rows of a report's table "findings". */
#pragma once
#include "analysis/query/report.h"

/* Finds the table, or adds it empty. */
struct table *findings_table(struct report *report);

/* `kind` is a fixed snake_case word for scripts. `message` says what is wrong and what to try. The
 * format gives the evidence. */
PRINTF_LIKE(4, 5)
void findings_add(struct report *report, const char *kind, const char *message,
                  const char *evidence_format, ...);
