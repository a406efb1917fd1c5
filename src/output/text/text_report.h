/* A report for a person: its heading, warnings, tables and notes. Empty tables are left out. */
#pragma once
#include "analysis/query/report.h"
#include "output/text/text_style.h"

void text_report(const struct report *report, const struct text_style *style, struct buffer *out);
