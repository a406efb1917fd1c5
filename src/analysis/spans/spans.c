#include "analysis/spans/spans.h"

enum {
    /* Trying a field for a hint takes a pass over the run. */
    HINT_FIELDS = 4,
};

struct summing {
    struct span_listener listener;
    const struct span_types *types;
    span_summaries *summaries; /* by type */
};

static uint64_t duration_ns(const struct span *span) {
    return span->end_ns - span->start_ns;
}

static void rank_among_slowest(struct span_summary *summary, const struct span *span) {
    size_t place = MIN(summary->durations.count, SPANS_SLOWEST);
    for (; place && duration_ns(&summary->slowest[place - 1]) < duration_ns(span); place--)
        if (place < SPANS_SLOWEST)
            summary->slowest[place] = summary->slowest[place - 1];
    if (place < SPANS_SLOWEST)
        summary->slowest[place] = *span;
}

void span_summary_add(struct span_summary *summary, const struct span *span) {
    summary->fates[span->fate]++;
    if (!span_fate_is_finished(span->fate)) {
        summary->unfinished++;
        return;
    }
    rank_among_slowest(summary, span);
    latency_add(&summary->durations, duration_ns(span));
    summary->self_ns += span->self_ns;
    summary->off_cpu_ns += span->off_cpu_ns;
    summary->lacks_off_cpu |= !span->has_off_cpu;
}

static void add_span(struct span_listener *listener, const struct span *span,
                     const struct record *hit __attribute__((unused))) {
    span_summary_add(&((struct summing *)listener)->summaries->at[span->type], span);
}

static void add_lone_hit(struct span_listener *listener, const struct record *hit) {
    const struct summing *summing = (struct summing *)listener;
    const struct point_role *role = &summing->types->roles[hit->point];
    struct span_summary *summary = &summing->summaries->at[role->type];
    if (role->closes)
        summary->unmatched_ends++;
    else
        summary->instants++;
}

static struct error *sum_by_type(struct run *run, const struct span_types *types,
                                 span_summaries *ret) {
    vec_each (type, &types->types)
        vec_push(ret, (struct span_summary){.name = dict_text(run->dict, type->key.name),
                                            .kind = type->key.kind});
    struct summing summing = {{.closed = add_span, .alone = add_lone_hit}, types, ret};
    return pairer_run(run, types, &summing.listener);
}

static bool seems_to_cross_threads(const struct span_summary *summary) {
    return summary->kind == SPAN_INTERVAL && summary->fates[FATE_STILL_OPEN] &&
           summary->unmatched_ends && !summary->pair_hint;
}

/* Pairs each doubtful type by the field at `index`, and keeps as hints the fields that help. */
static struct error *try_field(struct run *run, size_t index, span_summaries *summaries) {
    AUTO(span_types_deinit) struct span_types types = {0};
    TRY(span_types_init(&types, run, NULL));
    bool any = false;
    for (uint32_t i = 0; i < types.types.count; i++) {
        const struct point *opener = &run->dict->points.at[types.types.at[i].an_opener];
        if (seems_to_cross_threads(&summaries->at[i]) && index < opener->fields.count)
            any |= span_types_pair_by(&types, i, opener->fields.at[index].name);
    }
    if (!any)
        return NULL;
    AUTO(span_summaries_free) span_summaries trial = {0};
    TRY(sum_by_type(run, &types, &trial));
    for (uint32_t i = 0; i < types.types.count; i++)
        if (types.types.at[i].pair_by &&
            2 * trial.at[i].unmatched_ends < summaries->at[i].unmatched_ends)
            summaries->at[i].pair_hint = dict_text(run->dict, types.types.at[i].pair_by);
    return NULL;
}

static int compare_summaries(const void *left, const void *right) {
    const struct span_summary *a = left, *b = right;
    int order = COMPARE(span_summary_fired(b), span_summary_fired(a));
    order = order ? order : COMPARE(b->durations.total_ns, a->durations.total_ns);
    order = order ? order : COMPARE(a->instants > 0, b->instants > 0);
    order = order ? order : COMPARE(b->instants, a->instants);
    order = order ? order : strcmp(a->name, b->name);
    return order ? order : COMPARE(a->kind, b->kind);
}

void span_summaries_sort(span_summaries *summaries) {
    vec_sort(summaries, compare_summaries);
}

struct error *spans_summarize(struct run *run, const text_list *pair_by, span_summaries *ret) {
    AUTO(span_types_deinit) struct span_types types = {0};
    TRY(span_types_init(&types, run, pair_by));
    TRY(sum_by_type(run, &types, ret));
    for (size_t index = 0; index < HINT_FIELDS; index++)
        TRY(try_field(run, index, ret));
    size_t kept = 0;
    for (size_t i = 0; i < types.types.count; i++)
        if (types.types.at[i].chosen)
            ret->at[kept++] = ret->at[i];
    ret->count = kept;
    span_summaries_sort(ret);
    return NULL;
}

void span_summaries_free(span_summaries *summaries) {
    vec_each (summary, summaries) {
        latency_deinit(&summary->durations);
        free(summary->value);
    }
    vec_free(summaries);
}
