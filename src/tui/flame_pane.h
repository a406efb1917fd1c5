/* A flame graph in characters, with the root at the top. */
#pragma once
#include "analysis/query/options.h"
#include "tui/pane.h"

/* The cursor starts on the widest box of `function`, which may be NULL. */
MUST_CHECK struct error *flame_pane_create(struct run *const *run,
                                           const struct view_options *options, const char *function,
                                           struct pane **ret);
