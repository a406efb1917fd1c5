/* A timeline in Chrome's trace event format: one JSON object, with one event on each line. */
#pragma once
#include "analysis/timeline/timeline.h"
#include "base/json.h"

enum {
    CHROME_HEADS = 1024,
};

/* How the events of one name, track and phase begin. */
struct chrome_head {
    struct chrome_head_key {
        const char *name, *category;
        uint32_t track, phase;
    } key;
    struct buffer text;
};

struct chrome {
    struct timeline_writer writer;
    struct json json;
    struct chrome_head heads[CHROME_HEADS]; /* of recent events, by hash */
};

void chrome_begin(struct chrome *chrome, struct buffer *out);
void chrome_end(struct chrome *chrome);
void chrome_deinit(struct chrome *chrome);
