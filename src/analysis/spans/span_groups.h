/* Spans summed by the value of one argument, in bounded memory.
 *
 * A first pass finds the values that take the most time, by Misra and Gries's count. A second sums
 * those exactly, and all others together. */
#pragma once
#include "analysis/spans/spans.h"

enum {
    /* Up to twice this many values all get a summary. Among more, each does that has over one part
     * in this many of the time. */
    SPAN_GROUPS = 4096,
};

/* `group_by` is [SPAN=]FIELD. The value is that at the span's start or, if the start lacks the
 * field, at its end. Spans without the field are summed by name alone. Instants are left out.
 * Free the result, also after a failure. */
MUST_CHECK struct error *span_groups_summarize(struct run *run, const text_list *pair_by,
                                               const char *group_by, span_summaries *ret);
