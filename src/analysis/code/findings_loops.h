/* The finding "scalar_loop": a hot innermost loop that does its arithmetic one value at a time. */
#pragma once
#include "analysis/query/options.h"

/* Reads only the few functions that are hot enough. Without a disassembler it adds nothing. */
MUST_CHECK struct error *findings_add_loops(struct run *run, const struct view_options *options,
                                            struct report *report);
