/* The few lines that end a recording: what it holds, what it lacks, what to type next. */
#pragma once
#include "recorder/session.h"

struct recorder_outcome {
    const struct console *console;
    const struct dict *dict;
    const struct session_totals *totals;
    const struct launch *launch;
    const char *path;
    const char *next_step; /* NULL for `sonde report` */
    bool has_heap;
    bool is_latest; /* `sonde report` finds it unaided */
    uint64_t file_bytes;
    bool quiet; /* warnings only */
};

void recorder_summarize(const struct recorder_outcome *outcome);
