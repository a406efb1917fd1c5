/* Annotated functions for a person: each one's source and then its assembly, with the share of
 * every event at the left. */
#pragma once
#include "analysis/code/annotation.h"
#include "output/text/text_style.h"

struct annotation_layout {
    bool is_full;       /* no stretch is folded away */
    bool has_threshold; /* fold all but what surrounds rows that reach this share of the run */
    double threshold;
};

/* `report` describes the run, and gives the heading, warnings and notes. */
void annotation_text(struct annotation *annotation, const struct report *report,
                     const struct annotation_layout *layout, const struct text_style *style,
                     struct buffer *out);
