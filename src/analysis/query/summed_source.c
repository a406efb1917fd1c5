#include "analysis/query/summed_source.h"

#include "model/sample_sum.h"

enum {
    MOST_SUMS = 1 << 21, /* with more, nothing is kept */
};

struct summed_source {
    struct source source;
    struct source *inner;
    enum {
        SUMS_NOT_MADE,
        SUMS_KEPT,
        SUMS_TOO_MANY
    } state;
    sample_sum_map sums;
    bool gives_sums; /* in this pass */
    size_t next_sum;
    struct batch batch;
};

static bool add_batch(struct summed_source *summed, const struct batch *batch) {
    vec_each (record, &batch->records) {
        if (record->kind != RECORD_SAMPLE)
            continue;
        struct sample_sum *sum = map_put(&summed->sums, sample_key_of(record));
        sample_sum_add(sum, record);
        if (sum->count > UINT32_MAX)
            return false;
    }
    return summed->sums.count <= MOST_SUMS;
}

static struct error *make_sums(struct summed_source *summed, const struct query *query) {
    map_clear(&summed->sums);
    TRY(summed->inner->start(summed->inner, query));
    const struct batch *batch;
    do
        TRY(summed->inner->next(summed->inner, &batch));
    while (batch && add_batch(summed, batch));
    summed->state = batch ? SUMS_TOO_MANY : SUMS_KEPT;
    if (batch)
        map_free(&summed->sums);
    return NULL;
}

static struct error *start(struct source *source, const struct query *query) {
    struct summed_source *summed = (struct summed_source *)source;
    bool suits = query->fold && query->kinds == KIND(RECORD_SAMPLE) && !query->from_ns &&
                 query->to_ns == UINT64_MAX;
    if (suits && summed->state == SUMS_NOT_MADE)
        TRY(make_sums(summed, query));
    summed->gives_sums = suits && summed->state == SUMS_KEPT;
    summed->next_sum = 0;
    return summed->gives_sums ? NULL : summed->inner->start(summed->inner, query);
}

static struct error *next(struct source *source, const struct batch **ret) {
    struct summed_source *summed = (struct summed_source *)source;
    if (!summed->gives_sums)
        return summed->inner->next(summed->inner, ret);
    *ret = sample_sum_batch(&summed->sums, &summed->next_sum, &summed->batch);
    return NULL;
}

static void destroy(struct source *source) {
    struct summed_source *summed = (struct summed_source *)source;
    summed->inner->destroy(summed->inner);
    map_free(&summed->sums);
    batch_deinit(&summed->batch);
    free(summed);
}

struct source *summed_source_create(struct source *inner) {
    if (inner->start == start)
        return inner;
    struct summed_source summed = {{inner->dict, start, next, destroy}, inner};
    return xmemdup(&summed, sizeof summed);
}
