#include "analysis/heap/heap_events.h"

#include "analysis/heap/heap_replay.h"

struct heap_source {
    struct source source;
    struct source *inner;
    struct heap_listener listener;
    struct heap_replay replay;
    event_id events[HEAP_MEASURES];
    struct query query;
    bool has_ended;
    struct batch batch; /* its values and texts are borrowed from the inner source's */
};

static void add_sample(struct heap_listener *listener, enum heap_measure measure,
                       const struct heap_block *block, uint64_t bytes, uint64_t time_ns) {
    struct heap_source *heap = (void *)((char *)listener - offsetof(struct heap_source, listener));
    vec_push(&heap->batch.records, (struct record){.kind = RECORD_SAMPLE,
                                                   .time_ns = time_ns,
                                                   .weight = bytes,
                                                   .thread = block->thread,
                                                   .comm = block->comm,
                                                   .stack = block->stack,
                                                   .cpu = NO_CPU,
                                                   .event = heap->events[measure],
                                                   .count = 1});
}

static struct error *start(struct source *source, const struct query *query) {
    struct heap_source *heap = (struct heap_source *)source;
    heap->query = *query;
    heap->has_ended = false;
    heap_replay_finish(&heap->replay, NULL);
    struct query whole = {query->kinds | HEAP_KINDS, 0, UINT64_MAX, query->fold};
    return heap->inner->start(heap->inner, query->kinds & KIND(RECORD_SAMPLE) ? &whole : query);
}

static struct error *next(struct source *source, const struct batch **ret) {
    struct heap_source *heap = (struct heap_source *)source;
    *ret = NULL;
    if (heap->has_ended)
        return NULL;
    TRY(heap->inner->next(heap->inner, ret));
    if (!(heap->query.kinds & KIND(RECORD_SAMPLE)))
        return NULL;
    const struct batch *batch = *ret;
    *ret = &heap->batch;
    heap->batch.records.count = 0;
    if (!batch) {
        heap->has_ended = true;
        heap_replay_finish(&heap->replay, &heap->listener);
        return NULL;
    }
    heap->batch.values = batch->values;
    heap->batch.texts = batch->texts;
    vec_each (record, &batch->records) {
        if (KIND(record->kind) & heap->query.kinds)
            vec_push(&heap->batch.records, *record);
        heap_replay_feed(&heap->replay, batch, record, &heap->listener);
    }
    return NULL;
}

static void destroy(struct source *source) {
    struct heap_source *heap = (struct heap_source *)source;
    heap_replay_deinit(&heap->replay);
    vec_free(&heap->batch.records);
    heap->inner->destroy(heap->inner);
    free(heap);
}

struct error *heap_events_add(struct source **source) {
    static const char *const names[HEAP_MEASURES][2] = {
        {"heap-allocated", "Bytes that were allocated"},
        {"heap-live", "Bytes that were still allocated at the end"},
        {"heap-peak", "Bytes that were allocated when the heap was largest"},
    };
    struct dict *dict = (*source)->dict;
    if (!heap_is_recorded(dict))
        return NULL;
    struct heap_source *heap = xcalloc(1, sizeof *heap);
    *heap = (struct heap_source){{dict, start, next, destroy}, *source, {add_sample}};
    *source = &heap->source;
    for (size_t i = 0; i < HEAP_MEASURES; i++) {
        heap->events[i] = dict_add_event(dict, names[i][0]);
        dict->events.at[heap->events[i]].description = dict_add_string(dict, names[i][1]);
        dict->events.at[heap->events[i]].flags = EVENT_BYTES;
    }
    return heap_replay_init(&heap->replay, heap->inner);
}
