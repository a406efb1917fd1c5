/* A timeline in Chrome's trace event format: one JSON object, with one event on each line. */
#pragma once
#include "analysis/timeline.h"
#include "base/json.h"

struct chrome {
    struct timeline_writer writer;
    struct json json;
};

void chrome_begin(struct chrome *chrome, struct buffer *out);
void chrome_end(struct chrome *chrome);
