/* Draws spans and instants on a timeline.
 *
 * Where a span goes depends on how it ends: on its thread's track if it nests there, on a lane if
 * it overlaps its neighbours, and as a marked instant if it never finishes. So the hits are paired
 * twice. The first pass keeps one byte for each span, its fate, and the second can then stream. */
#pragma once
#include "analysis/spans/pairer.h"
#include "analysis/timeline/timeline_tracks.h"

struct span_painter {
    struct span_listener listener;
    struct span_types types;
    VEC(uint8_t) fates; /* by serial */
    const struct scan *scan;
    struct tracks *tracks;
    struct timeline_writer *writer;
    VEC(struct timeline_argument) arguments;
    owned_text_list end_names; /* see `first_end_name` */
    u32_list first_end_name;   /* by point id: where the names of a closing point's fields are */
    struct strtab remarked_names;
    struct buffer name;
};

/* `painter` starts as all zeroes; deinit it, also after a failure. */
MUST_CHECK struct error *span_painter_init(struct span_painter *painter, struct run *run,
                                           const text_list *pair_by);
void span_painter_deinit(struct span_painter *painter);

/* These start the first pass and the second. The caller feeds and finishes each pairer. */
struct pairer *span_painter_survey(struct span_painter *painter, struct scan *scan);
struct pairer *span_painter_begin(struct span_painter *painter, struct scan *scan,
                                  struct tracks *tracks, struct timeline_writer *writer);
