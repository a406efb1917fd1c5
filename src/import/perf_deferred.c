#include "import/perf_deferred.h"

enum {
    WORD = sizeof(uint64_t),
    COOKIE_BYTES = 2 * WORD, /* with the mark before it */
    CONTEXT_USER_DEFERRED = -640,
    SPENT_BYTES = 64 << 10, /* fewer are not worth a move */
};

void perf_deferred_deinit(struct perf_deferred *deferred) {
    buffer_deinit(&deferred->waiting);
    buffer_deinit(&deferred->joined);
    map_free(&deferred->chains);
}

/* 0 unless the record is a sample whose chain is deferred. */
static uint64_t cookie_of(const struct perf_record *record) {
    if (record->type != PERF_RECORD_SAMPLE || record->sample.callchain.left < COOKIE_BYTES)
        return 0;
    struct cursor chain = record->sample.callchain;
    cursor_bytes(&chain, chain.left - COOKIE_BYTES);
    return cursor_u64(&chain) == (uint64_t)CONTEXT_USER_DEFERRED ? cursor_u64(&chain) : 0;
}

static uint64_t end_of(const struct perf_deferred *deferred) {
    return deferred->start + deferred->waiting.count;
}

static void forget_taken(struct perf_deferred *deferred) {
    size_t spent = deferred->next - deferred->start;
    if (spent < SPENT_BYTES || spent < deferred->waiting.count / 2)
        return;
    deferred->waiting.count -= spent;
    memmove(deferred->waiting.at, deferred->waiting.at + spent, deferred->waiting.count);
    deferred->start = deferred->next;
    perf_deferred_chains kept = {0};
    vec_each (chain, &deferred->chains)
        if (chain->position >= deferred->next)
            *map_put(&kept, chain->key) = *chain;
    map_free(&deferred->chains);
    deferred->chains = kept;
}

/* Apart, so that the records which need not wait pay nothing for it. */
static __attribute__((noinline)) void hold(struct perf_deferred *deferred,
                                           const struct perf_record *record, const void *bytes,
                                           size_t size) {
    uint64_t position = end_of(deferred);
    forget_taken(deferred);
    if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC)
        map_put(&deferred->chains, 0, record->tid)->position = position;
    if (record->type == RECORD_CALLCHAIN_DEFERRED && record->deferred.cookie) {
        uint64_t exec_position = map_put(&deferred->chains, 0, record->tid)->position;
        struct perf_deferred_chain *chain =
            map_put(&deferred->chains, record->deferred.cookie, record->tid);
        chain->position = position;
        chain->exec_position = exec_position;
    }
    buffer_bytes(&deferred->waiting, &(uint64_t){size}, WORD);
    buffer_bytes(&deferred->waiting, bytes, size);
}

bool perf_deferred_hold(struct perf_deferred *deferred, const struct perf_record *record,
                        const void *bytes, size_t size) {
    if (deferred->next == end_of(deferred) && !cookie_of(record))
        return false;
    hold(deferred, record, bytes, size);
    return true;
}

/* Returns the position of the record after it. */
static uint64_t decode_at(const struct perf_deferred *deferred, uint64_t position,
                          struct perf_record *ret) {
    struct cursor rest = cursor_over(deferred->waiting.at + (position - deferred->start),
                                     end_of(deferred) - position);
    uint64_t size = cursor_u64(&rest);
    /* A pipe may have described another event since. */
    if (!perf_decode(deferred->layout, rest.at, size, ret))
        *ret = (struct perf_record){0};
    return position + WORD + size;
}

static void join(struct perf_deferred *deferred, uint64_t position, struct cursor *chain) {
    struct perf_record user;
    decode_at(deferred, position, &user);
    struct buffer *joined = &deferred->joined;
    joined->count = 0;
    buffer_bytes(joined, chain->at, chain->left - COOKIE_BYTES);
    buffer_bytes(joined, &(uint64_t){PERF_CONTEXT_USER}, WORD);
    buffer_bytes(joined, user.deferred.addrs.at, user.deferred.addrs.left);
    *chain = cursor_over(joined->at, joined->count);
}

bool perf_deferred_take(struct perf_deferred *deferred, struct perf_record *ret) {
    uint64_t position = deferred->next;
    if (position == end_of(deferred))
        return false;
    uint64_t after = decode_at(deferred, position, ret), cookie = cookie_of(ret);
    const struct perf_deferred_chain *chain =
        cookie ? map_get(&deferred->chains, cookie, ret->tid) : NULL;
    if (cookie && !chain && end_of(deferred) - position <= deferred->limit_bytes)
        return false;
    if (chain && chain->exec_position <= position)
        join(deferred, chain->position, &ret->sample.callchain);
    deferred->unjoined += cookie && !chain;
    deferred->next = after;
    return true;
}
