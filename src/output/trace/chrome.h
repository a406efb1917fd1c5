/* A timeline in Chrome's trace event format: one JSON object, with one event on each line. */
#pragma once
#include "analysis/timeline/timeline.h"
#include "base/json.h"

struct chrome {
    struct timeline_writer writer;
    struct json json;
    owned_text_list track_ids; /* by track id - 1: its "pid" and "tid" members */
};

void chrome_begin(struct chrome *chrome, struct buffer *out);
void chrome_end(struct chrome *chrome);
void chrome_deinit(struct chrome *chrome);
