/* A run's spans and instants, summed by name. A plain result for the spans view, for comparing
 * runs and for pages. */
#pragma once
#include "analysis/spans/pairer.h"
#include "analysis/table/latency.h"

enum {
    SPANS_SLOWEST = 5,
};

struct span_summary {
    const char *name; /* borrowed from the run, as is `pair_hint` */
    enum span_kind kind;
    char *value;              /* of the argument that its spans share, see span_groups.h; or NULL */
    bool is_rest;             /* it stands for the values that have no summary of their own */
    uint64_t instants;        /* the hits of SPAN_INSTANT, which has nothing else */
    struct latency durations; /* of those that finished */
    uint64_t self_ns, off_cpu_ns;
    bool lacks_off_cpu; /* for some of them, switches were not recorded or the thread changed */
    uint64_t unfinished;
    uint64_t fates[FATE_COUNT];
    uint64_t unmatched_ends;            /* ends whose start was not seen */
    struct span slowest[SPANS_SLOWEST]; /* longest first; as many as finished */
    const char *pair_hint;              /* a field that would pair most unmatched ends; or NULL */
};

/* Spans by total time, then instants by count, then what never fired. */
typedef VEC(struct span_summary) span_summaries;

/* `pair_by` is as in span_types_init. Free the result, also after a failure. */
MUST_CHECK struct error *spans_summarize(struct run *run, const text_list *pair_by,
                                         span_summaries *ret);
void span_summaries_free(span_summaries *summaries);

void span_summary_add(struct span_summary *summary, const struct span *span);
void span_summaries_sort(span_summaries *summaries);

static inline bool span_summary_fired(const struct span_summary *summary) {
    return summary->instants || summary->durations.count || summary->unfinished ||
           summary->unmatched_ends;
}
