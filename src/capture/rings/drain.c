#include "capture/rings/drain.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "capture/rings/pace.h"
#include "capture/rings/priority.h"
#include "perfabi/order.h"

enum {
    BLOCK_SIZE = 256 << 10,
    /* Blocks in use, for each ring, at which stacks and then samples are dropped. */
    STACK_MARK = 64,
    SAMPLE_MARK = 128,
    MARK_RINGS_LIMIT = 16,
    FEED_MARK = STACK_MARK / 2, /* blocks in all */
};

/* A record's time is taken a little before the record can be read. */
static const uint64_t publishing_delay_ns = 2 * NS_PER_MS;

/* Holds entries: a `struct entry`, then the bytes that its record points into. */
struct block {
    size_t used, collected;
    uint64_t newest_ns;
    _Alignas(uint64_t) char bytes[BLOCK_SIZE];
};

struct entry {
    size_t size;
    struct perf_record record; /* only as much of it as its type uses */
};

typedef VEC(struct block *) block_list;

struct drain {
    struct feed_sink sink;
    const ring_list *rings;
    drain_feeds feeds;
    const struct perf_layout *layout;
    uint64_t interval_ns;
    pthread_t thread;
    bool running;
    int ready_fd, stop_fd;

    /* The thread holds the lock while it fills, and the reader while it collects. */
    pthread_mutex_t lock;
    block_list blocks, spares;
    uint64_t complete_ns; /* every ring has been read past this time */
    struct buffer wrapped;
    struct pace pace;
    long threads; /* that began, less those that ended */
    struct drain_losses losses;
    struct perf_record *gap; /* the loss record for the samples being dropped, until collected */

    /* The reader's. */
    struct order order;
    uint64_t limit_ns;
};

static struct perf_record *append(struct drain *drain, const struct perf_record *record,
                                  const char *bytes, size_t size, char **copy) {
    bool is_small = record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_LOST;
    size_t head =
        is_small ? offsetof(struct entry, record.lost) + sizeof record->lost : sizeof(struct entry);
    size_t total = head + roundup(size, sizeof(uint64_t));
    if (!drain->blocks.count ||
        (*vec_last(&drain->blocks))->used + total > BLOCK_SIZE - sizeof(struct entry)) {
        struct block *fresh =
            drain->spares.count ? drain->spares.at[--drain->spares.count] : xmalloc(sizeof *fresh);
        fresh->used = fresh->collected = fresh->newest_ns = 0;
        vec_push(&drain->blocks, fresh);
    }
    struct block *block = *vec_last(&drain->blocks);
    struct entry *entry = (struct entry *)(block->bytes + block->used);
    *entry = (struct entry){total, *record};
    *copy = memcpy((char *)entry + head, bytes, size);
    pace_note(&drain->pace, record, total);
    block->used += total;
    block->newest_ns = MAX(block->newest_ns, record->time_ns);
    return &entry->record;
}

static void drop(struct drain *drain, const struct perf_record *record) {
    drain->losses.dropped.at[record->attr]++;
    if (!drain->gap || drain->gap->cpu != record->cpu) {
        struct perf_record loss = {
            .type = PERF_RECORD_LOST, .cpu = record->cpu, .time_ns = record->time_ns};
        char *unused;
        drain->gap = append(drain, &loss, "", 0, &unused);
    }
    drain->gap->lost++;
}

/* Only the valid part of a stack copy is kept, which is usually a small part of its record. */
static void keep_sample(struct drain *drain, struct perf_record *record, const char *bytes,
                        size_t size, bool crowded) {
    struct perf_sample *sample = &record->sample;
    sample->stack_dropped = crowded && sample->stack.left;
    if (crowded)
        sample->stack.left = 0;
    if (sample->stack.at)
        size = (size_t)((const char *)sample->stack.at - bytes) + sample->stack.left;
    char *copy;
    sample = &append(drain, record, bytes, size, &copy)->sample;
    struct cursor *parts[] = {&sample->read, &sample->callchain, &sample->raw, &sample->regs,
                              &sample->stack};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i]->at)
            parts[i]->at = (const uint8_t *)copy + ((const char *)parts[i]->at - bytes);
}

static size_t load_of(const struct drain *drain) {
    return drain->blocks.count / MIN(drain->rings->count, MARK_RINGS_LIMIT);
}

static void keep(void *context, const char *bytes, size_t size) {
    struct drain *drain = context;
    struct perf_record record;
    if (!perf_decode(drain->layout, bytes, size, &record)) {
        drain->losses.malformed++;
        return;
    }
    drain->losses.overflowed |= record.type == PERF_RECORD_LOST;
    drain->threads += (record.type == PERF_RECORD_FORK) - (record.type == PERF_RECORD_EXIT);
    vec_each (feed, &drain->feeds)
        if ((*feed)->follow)
            (*feed)->follow(*feed, &record);
    size_t load = load_of(drain);
    bool is_switch =
        record.type == PERF_RECORD_SWITCH || record.type == PERF_RECORD_SWITCH_CPU_WIDE;
    char *copy;
    if (load >= SAMPLE_MARK && (is_switch || record.type == PERF_RECORD_SAMPLE)) {
        drop(drain, &record);
    } else if (record.type == PERF_RECORD_SAMPLE) {
        keep_sample(drain, &record, bytes, size, load >= STACK_MARK);
    } else if (is_switch || record.type == PERF_RECORD_LOST) {
        append(drain, &record, bytes, 0, &copy);
    } else {
        struct perf_record *kept = append(drain, &record, bytes, size, &copy);
        perf_decode(drain->layout, copy, size, kept);
    }
}

static void keep_fed(struct feed_sink *sink, struct perf_record *sample, const void *bytes,
                     size_t size) {
    keep_sample((struct drain *)sink, sample, bytes, size, false);
}

struct feed_sink *drain_lock(struct drain *drain, uint64_t *now_ns) {
    pthread_mutex_lock(&drain->lock);
    *now_ns = clock_ns(CLOCK_MONOTONIC);
    vec_each (ring, drain->rings) {
        drain->losses.overflowed |= ring_is_crowded(ring);
        ring_read(ring, &drain->wrapped, keep, drain);
    }
    return &drain->sink;
}

void drain_unlock(struct drain *drain) {
    pthread_mutex_unlock(&drain->lock);
}

bool drain_is_crowded(const struct drain *drain) {
    return load_of(drain) >= STACK_MARK / 2;
}

/* What the thread goes by until it holds the lock again. */
struct round {
    bool is_due; /* the reader is to be woken */
    uint64_t wait_ns;
    long threads;
};

static struct round read_rings(struct drain *drain, uint64_t complete_ns, uint64_t waited_ns) {
    uint64_t now_ns;
    drain_lock(drain, &now_ns);
    vec_each (feed, &drain->feeds)
        if ((*feed)->read)
            (*feed)->read(*feed, &drain->sink, drain->blocks.count >= FEED_MARK);
    drain->complete_ns = complete_ns;
    struct round round = {drain->blocks.count && pace_is_due(&drain->pace, complete_ns)};
    round.wait_ns = MIN(pace_next_wait(&drain->pace, now_ns, waited_ns), drain->interval_ns);
    round.threads = drain->threads;
    drain_unlock(drain);
    return round;
}

static void *run(void *context) {
    struct drain *drain = context;
    AUTO(vec_free) VEC(struct pollfd) fds = {0};
    vec_push(&fds, (struct pollfd){drain->stop_fd, POLLIN});
    vec_each (ring, drain->rings)
        vec_push(&fds, (struct pollfd){ring->fd, POLLIN});
    vec_each (feed, &drain->feeds)
        vec_push(&fds, (struct pollfd){(*feed)->fd, POLLIN});
    AUTO(priority_deinit) struct priority priority;
    priority_init(&priority);

    for (struct round round = {0}; !fds.at[0].revents;) {
        poll(fds.at, fds.count, (int)(round.wait_ns / NS_PER_MS));
        round = read_rings(drain, clock_ns(CLOCK_MONOTONIC) - publishing_delay_ns, round.wait_ns);
        if (round.is_due)
            eventfd_write(drain->ready_fd, 1);
        priority_follow_load(&priority, round.threads);
    }
    return NULL;
}

struct error *drain_create(const ring_list *rings, const drain_feeds *feeds,
                           const struct perf_layout *layout, uint64_t interval_ns,
                           struct drain **ret) {
    struct drain *drain = xcalloc(1, sizeof *drain);
    *drain = (struct drain){.sink = {keep_fed},
                            .rings = rings,
                            .feeds = feeds ? *feeds : (drain_feeds){0},
                            .layout = layout,
                            .interval_ns = interval_ns,
                            .ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                            .stop_fd = eventfd(0, EFD_CLOEXEC)};
    /* Or else the thread would wait for a reader that has lost its CPU. */
    pthread_mutexattr_t inheriting;
    pthread_mutexattr_init(&inheriting);
    pthread_mutexattr_setprotocol(&inheriting, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&drain->lock, &inheriting);
    vec_extend(&drain->losses.dropped, layout->attrs.count);
    if (drain->ready_fd >= 0 && drain->stop_fd >= 0)
        drain->running = !(errno = pthread_create(&drain->thread, NULL, run, drain));
    if (!drain->running) {
        struct error *error = error_errno("cannot start the thread that reads the samples");
        drain_destroy(drain);
        return error;
    }
    *ret = drain;
    return NULL;
}

static void join(struct drain *drain) {
    if (!drain->running)
        return;
    eventfd_write(drain->stop_fd, 1);
    pthread_join(drain->thread, NULL);
    drain->running = false;
}

void drain_destroy(struct drain *drain) {
    if (!drain)
        return;
    join(drain);
    vec_each (block, &drain->blocks)
        free(*block);
    vec_each (block, &drain->spares)
        free(*block);
    vec_free(&drain->blocks);
    vec_free(&drain->spares);
    vec_free(&drain->losses.dropped);
    buffer_deinit(&drain->wrapped);
    order_deinit(&drain->order);
    alloc_close(&drain->ready_fd);
    alloc_close(&drain->stop_fd);
    free(drain);
}

int drain_fd(const struct drain *drain) {
    return drain->ready_fd;
}

void drain_stop(struct drain *drain) {
    join(drain);
    read_rings(drain, UINT64_MAX, 0);
}

/* A block is spent once all its records are older than the limit that the reader has read to. */
static void recycle(struct drain *drain) {
    size_t kept = 0;
    vec_each (block, &drain->blocks) {
        if ((*block)->collected == (*block)->used && (*block)->newest_ns <= drain->limit_ns)
            vec_push(&drain->spares, *block);
        else
            drain->blocks.at[kept++] = *block;
    }
    drain->blocks.count = kept;
}

void drain_hurry(struct drain *drain) {
    pthread_mutex_lock(&drain->lock);
    drain->pace.due_ns = 0;
    pthread_mutex_unlock(&drain->lock);
}

void drain_collect(struct drain *drain) {
    eventfd_t rounds;
    eventfd_read(drain->ready_fd, &rounds);
    pthread_mutex_lock(&drain->lock);
    recycle(drain);
    vec_each (slot, &drain->blocks) {
        for (struct block *block = *slot; block->collected < block->used;) {
            const struct entry *entry = (const struct entry *)(block->bytes + block->collected);
            order_add(&drain->order, entry->record.time_ns, &entry->record, 0, 0);
            block->collected += entry->size;
        }
    }
    drain->gap = NULL;
    drain->limit_ns = drain->complete_ns;
    pthread_mutex_unlock(&drain->lock);
}

const struct perf_record *drain_next(struct drain *drain) {
    struct order_item item;
    if (!order_take(&drain->order, drain->limit_ns, &item))
        return NULL;
    struct perf_record *record = (struct perf_record *)item.bytes;
    record->time_ns = drain->order.last_ns; /* a late record is moved, to keep the order */
    return record;
}

const struct drain_losses *drain_losses(struct drain *drain) {
    drain->losses.late = drain->order.late;
    return &drain->losses;
}
