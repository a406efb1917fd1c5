#include "analysis/heap/heap_replay.h"

bool heap_is_recorded(const struct dict *dict) {
    vec_each (origin, &dict->origins)
        if (origin->heap_interval)
            return true;
    return false;
}

static void count_live_blocks(const struct heap_origin *origin, enum heap_measure measure,
                              struct heap_listener *listener) {
    vec_each (entry, &origin->blocks)
        if (entry->block.live_bytes)
            listener->count(listener, measure, &entry->block, entry->block.live_bytes,
                            origin->latest_ns);
}

/* A change to a block whose start was lost, with a damaged chunk, is ignored. */
static struct heap_block *block_of(struct heap_origin *origin, const struct record *record,
                                   uint32_t number) {
    if (record->kind == RECORD_HEAP_BLOCK)
        return &map_put(&origin->blocks, number)->block;
    struct heap_entry *entry = map_get(&origin->blocks, number);
    return entry && entry->block.live_bytes ? &entry->block : NULL;
}

static void set_live_bytes(struct heap_origin *origin, struct heap_block *block, uint64_t bytes,
                           struct heap_listener *listener) {
    uint64_t change = bytes - block->live_bytes;
    origin->live_bytes += change;
    block->live_bytes = bytes;
    if (change && listener && listener->change)
        listener->change(listener, block, (int64_t)change, origin->latest_ns);
}

void heap_replay_feed(struct heap_replay *replay, const struct batch *batch,
                      const struct record *record, struct heap_listener *listener) {
    if (!(KIND(record->kind) & HEAP_KINDS))
        return;
    const uint64_t *values = &batch->values.at[record->first_value];
    struct heap_origin *origin =
        &replay->origins[dict_thread_process(replay->dict, record->thread)->origin];
    struct heap_block *block = block_of(origin, record, (uint32_t)values[HEAP_BLOCK]);
    if (!block)
        return;
    origin->latest_ns = record->time_ns;
    origin->steps++;
    if (record->kind == RECORD_HEAP_BLOCK) {
        set_live_bytes(origin, block, 0, listener);
        *block =
            (struct heap_block){record->thread, record->comm, record->stack, values[HEAP_SIZE]};
        if (listener)
            listener->count(listener, HEAP_ALLOCATED, block, values[HEAP_ALLOCATED_BYTES],
                            record->time_ns);
    } else if (listener && record->subject == HEAP_LEFT) {
        listener->count(listener, HEAP_LIVE, block, block->live_bytes, record->time_ns);
    }
    set_live_bytes(origin, block, values[HEAP_LIVE_BYTES], listener);
    if (origin->live_bytes > origin->peak_bytes) {
        origin->peak_bytes = origin->live_bytes;
        origin->peak_ns = record->time_ns;
        origin->peak_step = origin->steps;
    }
    if (listener && origin->steps == origin->peak_step)
        count_live_blocks(origin, HEAP_PEAK, listener);
    if (!origin->live_bytes && record->kind == RECORD_HEAP_CHANGE && record->subject == HEAP_LEFT)
        map_free(&origin->blocks);
}

void heap_replay_finish(struct heap_replay *replay, struct heap_listener *listener) {
    for (origin_id id = 0; id < replay->dict->origins.count; id++) {
        struct heap_origin *origin = &replay->origins[id];
        origin->latest_ns = MAX(origin->latest_ns + 1, replay->dict->origins.at[id].end_ns) - 1;
        if (listener)
            count_live_blocks(origin, HEAP_LIVE, listener);
        map_free(&origin->blocks);
        origin->live_bytes = origin->steps = origin->latest_ns = 0;
    }
}

struct error *heap_replay_init(struct heap_replay *replay, struct source *source) {
    const struct dict *dict = source->dict;
    *replay = (struct heap_replay){dict, xcalloc(dict->origins.count, sizeof *replay->origins),
                                   xcalloc(dict->processes.count, sizeof *replay->spans)};
    TRY(source->start(source, &(struct query){.kinds = HEAP_KINDS, .to_ns = UINT64_MAX}));
    for (const struct batch *batch;;) {
        TRY(source->next(source, &batch));
        if (!batch)
            break;
        vec_each (record, &batch->records) {
            heap_replay_feed(replay, batch, record, NULL);
            struct heap_span *span = &replay->spans[dict->threads.at[record->thread].process];
            if (record->kind == RECORD_HEAP_BLOCK)
                *span = (struct heap_span){span->first_ns ? span->first_ns : record->time_ns,
                                           record->time_ns};
        }
    }
    heap_replay_finish(replay, NULL);
    return NULL;
}

void heap_replay_deinit(struct heap_replay *replay) {
    if (replay->origins)
        heap_replay_finish(replay, NULL);
    free(replay->origins);
    free(replay->spans);
}
