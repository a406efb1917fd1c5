/* The terminal browser. Each key that asks something new puts a screen on a stack, and going back
 * takes it off. What the screens show is what `analysis` and `output/text` give `sonde report`. */
#pragma once
#include "analysis/query/options.h"
#include "base/buffer.h"

struct browser_request {
    struct run *const *runs; /* afterwards they are fit only for run_destroy */
    size_t run_count;
    const char *view; /* the first; static */
    struct view_options options;
    text_list inputs;  /* as the user named the runs; empty for the latest */
    const char *symfs; /* may be NULL */
    text_list source_dirs;
};

/* Returns when the user quits. `ret_commands` gets a line for each command that they asked for. */
MUST_CHECK struct error *browser_run(const struct browser_request *request,
                                     struct buffer *ret_commands);
