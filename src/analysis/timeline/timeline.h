/* Draws a run on a timeline: its spans, samples, thread states and losses. */
#pragma once
#include "analysis/timeline/timeline_writer.h"

/* `pair_by` is as in span_types_init. */
MUST_CHECK struct error *timeline_write(struct run *run, const text_list *pair_by,
                                        struct timeline_writer *writer);
