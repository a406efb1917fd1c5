#include "load/sample_sums.h"

#include "model/sample_sum.h"

enum {
    MOST_SUMS = 1 << 19,
    FETCH_AHEAD = 6, /* records */
};

struct sample_sums {
    struct sink sink;
    struct source source;
    const struct dict *dict;
    bool is_untimed;
    struct sink *rest_sink;
    struct source *rest;
    sample_sum_map sums;
    struct batch batch;

    /* The pass in hand. */
    bool rest_has_ended;
    size_t next_sum;
};

static struct sample_sums *sums_of(struct source *source) {
    return (struct sample_sums *)((char *)source - offsetof(struct sample_sums, source));
}

static bool absorb(struct sample_sums *sums, const struct record *record) {
    if (record->kind != RECORD_SAMPLE)
        return false;
    const struct event *event = &sums->dict->events.at[record->event];
    if (sums->is_untimed ? event_weights_vary(event) : !(event->flags & EVENT_TRACEPOINT))
        return false;
    struct sample_sum *sum = map_get(&sums->sums, sample_key_of(record));
    if (!sum && sums->sums.count < MOST_SUMS)
        map_put(&sums->sums, sample_key_of(record));
    if (!sum || record->count > UINT32_MAX - sum->count)
        return false;
    sample_sum_add(sum, record);
    return true;
}

static inline void fetch(struct sample_sums *sums, const struct record *record, bool wants_entry) {
    map_prefetch(&sums->sums, wants_entry, sample_key_of(record));
}

static struct error *add(struct sink *sink, const struct batch *batch) {
    struct sample_sums *sums = (struct sample_sums *)sink;
    vec_reserve(&sums->batch.records, batch->records.count);
    struct batch rest = {{sums->batch.records.at}, batch->values, batch->texts};
    const struct record *records = batch->records.at;
    for (size_t i = 0, ahead = FETCH_AHEAD; i < batch->records.count; i++) {
        if (sums->is_untimed && i + 2 * ahead < batch->records.count) {
            fetch(sums, &records[i + 2 * ahead], false);
            fetch(sums, &records[i + ahead], true);
        }
        if (!absorb(sums, &records[i]))
            rest.records.at[rest.records.count++] = records[i];
    }
    return sums->rest_sink->add(sums->rest_sink, &rest);
}

struct sample_sums *sample_sums_create(const struct dict *dict, enum detail detail,
                                       struct sink *rest) {
    struct sample_sums sums = {
        {add}, .dict = dict, .is_untimed = detail == DETAIL_LEAVES, .rest_sink = rest};
    return xmemdup(&sums, sizeof sums);
}

void sample_sums_destroy(struct sample_sums *sums) {
    if (!sums)
        return;
    map_free(&sums->sums);
    batch_deinit(&sums->batch);
    free(sums);
}

struct sink *sample_sums_sink(struct sample_sums *sums) {
    return &sums->sink;
}

static struct error *start(struct source *source, const struct query *query) {
    struct sample_sums *sums = sums_of(source);
    bool wants_sums = query->kinds & KIND(RECORD_SAMPLE) && (query->fold || sums->is_untimed);
    sums->rest_has_ended = false;
    sums->next_sum = wants_sums ? 0 : sums->sums.count;
    return sums->rest->start(sums->rest, query);
}

static struct error *next(struct source *source, const struct batch **ret) {
    struct sample_sums *sums = sums_of(source);
    if (!sums->rest_has_ended) {
        TRY(sums->rest->next(sums->rest, ret));
        if (*ret)
            return NULL;
        sums->rest_has_ended = true;
    }
    *ret = sample_sum_batch(&sums->sums, &sums->next_sum, &sums->batch);
    return NULL;
}

static void destroy(struct source *source) {
    struct sample_sums *sums = sums_of(source);
    sums->rest->destroy(sums->rest);
    sample_sums_destroy(sums);
}

struct source *sample_sums_into_source(struct sample_sums *sums, struct source *rest) {
    sums->rest = rest;
    sums->source =
        (struct source){.dict = rest->dict, .start = start, .next = next, .destroy = destroy};
    return &sums->source;
}
