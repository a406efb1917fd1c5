#include "analysis/table/latency.h"

#include <stdbool.h>

/* Each power of two has 2^STEP_BITS buckets. */
enum {
    STEP_BITS = 7,
};

static unsigned octave_of(uint64_t ns) {
    return 63 - (unsigned)__builtin_clzll(ns | 1);
}

static size_t bucket_of(uint64_t ns) {
    unsigned shift = MAX(octave_of(ns), STEP_BITS) - STEP_BITS;
    return ((size_t)shift << STEP_BITS) + (ns >> shift);
}

static uint64_t bucket_middle_ns(size_t bucket) {
    size_t shift = MAX(bucket >> STEP_BITS, 1) - 1;
    return ((bucket - (shift << STEP_BITS)) << shift) + (UINT64_C(1) << shift) / 2;
}

static bool is_exact(const struct latency *latency) {
    return latency->count <= LATENCY_EXACT;
}

static void count_at(u64_list *counts, size_t index, uint64_t count) {
    vec_extend(counts, index + 1);
    counts->at[index] += count;
}

void latency_deinit(struct latency *latency) {
    vec_free(&latency->cells);
}

static void add_cells(u64_list *buckets, const struct latency *part) {
    for (size_t i = 0; i < part->cells.count; i++)
        if (is_exact(part))
            count_at(buckets, bucket_of(part->cells.at[i]), 1);
        else
            count_at(buckets, i, part->cells.at[i]);
}

void latency_merge(struct latency *sum, const struct latency *part) {
    if (!part->count)
        return;
    if (sum->count + part->count <= LATENCY_EXACT) {
        vec_each (ns, &part->cells)
            vec_push(&sum->cells, *ns);
    } else {
        if (is_exact(sum)) {
            u64_list buckets = {0};
            add_cells(&buckets, sum);
            vec_free(&sum->cells);
            sum->cells = buckets;
        }
        add_cells(&sum->cells, part);
    }
    sum->min_ns = sum->count ? MIN(sum->min_ns, part->min_ns) : part->min_ns;
    sum->max_ns = MAX(sum->max_ns, part->max_ns);
    sum->total_ns += part->total_ns;
    sum->count += part->count;
}

void latency_add(struct latency *latency, uint64_t ns) {
    struct latency one = {
        .count = 1, .total_ns = ns, .min_ns = ns, .max_ns = ns, .cells = {.at = &ns, .count = 1}};
    latency_merge(latency, &one);
}

static int compare_durations(const void *a, const void *b) {
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

uint64_t latency_percentile_ns(const struct latency *latency, unsigned percent) {
    if (!latency->count)
        return 0;
    uint64_t rank = MAX((latency->count * percent + 99) / 100, 1);
    if (is_exact(latency)) {
        AUTO_FREE uint64_t *sorted = xmemdup(latency->cells.at, latency->count * sizeof *sorted);
        qsort(sorted, latency->count, sizeof *sorted, compare_durations);
        return sorted[rank - 1];
    }
    size_t bucket = 0;
    for (uint64_t seen = latency->cells.at[0]; seen < rank;)
        seen += latency->cells.at[++bucket];
    return MIN(MAX(bucket_middle_ns(bucket), latency->min_ns), latency->max_ns);
}

uint64_t latency_octaves(const struct latency *latency, u64_list *ret) {
    unsigned first = octave_of(latency->min_ns);
    ret->count = 0;
    for (size_t i = 0; i < latency->cells.count; i++) {
        uint64_t cell = latency->cells.at[i];
        if (is_exact(latency))
            count_at(ret, octave_of(cell) - first, 1);
        else if (cell)
            count_at(ret, octave_of(bucket_middle_ns(i)) - first, cell);
    }
    return UINT64_C(1) << first;
}
