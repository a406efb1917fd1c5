/* Reports and tables as JSON. docs/reports.md lists the fields. */
#pragma once
#include "analysis/query/report.h"
#include "base/json.h"

/* Each writes one value under `key`, which is NULL in an array and at the top. */
void json_report(struct json *json, const char *key, const struct report *report);
void json_table(struct json *json, const char *key, const struct table *table);
void json_cell(struct json *json, const char *key, const struct table *table, size_t row,
               size_t column);
