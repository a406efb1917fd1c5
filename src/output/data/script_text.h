/* Samples as `perf script --ns -F +pid` prints them: a line about the sample, then its frames from
 * the sampled one outwards. */
#pragma once
#include "analysis/query/run.h"
#include "base/buffer.h"

struct script_text_options {
    bool no_inlines, mark_guessed;
};

/* Every sample of the chosen events whose stack passes the filter. */
MUST_CHECK struct error *script_text(struct run *run, struct script_text_options options,
                                     struct buffer *out);
