#include "agent/heap/blocks.h"

#include "agent/channel.h"
#include "agent/interpose.h"

struct table {
    uint64_t occupied[BLOCKS_BUCKETS / 64];
    uint32_t buckets[BLOCKS_BUCKETS]; /* the first ticket, doubled, plus 1 while it is locked */
    struct {
        const void *block;
        uint32_t next;
    } entries[AGENT_TICKETS];
};

uint64_t *blocks_occupied;

/* A signal handler that allocates must not wait for the thread that it interrupted. */
static PER_THREAD volatile bool is_locking;

static struct table *table(void) {
    return (struct table *)__atomic_load_n(&blocks_occupied, __ATOMIC_ACQUIRE);
}

static uint32_t lock(const void *block) {
    uint32_t *bucket = &table()->buckets[blocks_bucket(block)], seen;
    is_locking = true;
    while ((seen = __atomic_fetch_or(bucket, 1, __ATOMIC_ACQUIRE)) & 1)
        channel_pause();
    return seen / 2;
}

static void unlock(const void *block, uint32_t first) {
    uint64_t *bits = &table()->occupied[blocks_bucket(block) / 64];
    uint64_t bit = UINT64_C(1) << blocks_bucket(block) % 64;
    if (first)
        __atomic_or_fetch(bits, bit, __ATOMIC_RELAXED);
    else
        __atomic_and_fetch(bits, ~bit, __ATOMIC_RELAXED);
    __atomic_store_n(&table()->buckets[blocks_bucket(block)], first * 2, __ATOMIC_RELEASE);
    is_locking = false;
}

uint32_t blocks_take(const void *block) {
    if (!blocks_may_hold(block) || is_locking)
        return 0;
    uint32_t first = lock(block), *link = &first;
    while (*link && table()->entries[*link].block != block)
        link = &table()->entries[*link].next;
    uint32_t ticket = *link;
    if (ticket) {
        *link = table()->entries[ticket].next;
        __atomic_store_n(&table()->entries[ticket].block, NULL, __ATOMIC_RELAXED);
    }
    unlock(block, first);
    return ticket;
}

void blocks_add(const void *block, uint32_t ticket) {
    __atomic_store_n(&table()->entries[ticket].block, block, __ATOMIC_RELAXED);
    table()->entries[ticket].next = lock(block);
    unlock(block, ticket);
}

void blocks_release(const void *block) {
    uint32_t ticket = blocks_take(block);
    if (ticket)
        channel_send_ticket(ticket);
}

bool blocks_can_add(void) {
    return !is_locking && channel_private_memory((void **)&blocks_occupied, sizeof(struct table));
}

bool blocks_holds(const void *block, uint32_t ticket) {
    return ticket && __atomic_load_n(&table()->entries[ticket].block, __ATOMIC_RELAXED) == block;
}
