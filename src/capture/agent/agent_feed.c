#include "capture/agent/agent_feed.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "perfabi/arch.h"

static const uint64_t resident_interval_ns = 20 * NS_PER_MS;

struct agent_feed {
    struct drain_feed feed;
    struct agent_feed_config config;
    pthread_t listener;
    bool is_listening, must_stop;
    u32_list items, held_cells;
    MAP(struct { int32_t key; }) pids;
    uint64_t resident_ns;
    struct agent_cell copy;
};

/* The job holds no descriptor of ours, so it rings a futex, which poll cannot wait for. */
static void *listen_to_doorbell(void *context) {
    struct agent_feed *feed = context;
    uint32_t *doorbell = &feed->config.channel->doorbell;
    for (;;) {
        uint32_t heard = __atomic_load_n(doorbell, __ATOMIC_ACQUIRE);
        if (__atomic_load_n(&feed->must_stop, __ATOMIC_ACQUIRE))
            return NULL;
        eventfd_write(feed->feed.fd, 1);
        syscall(SYS_futex, doorbell, FUTEX_WAIT, heard, NULL);
    }
}

/* Empties a list into `items`, oldest first. */
static void take_sent(struct agent_pool *pool, const uint32_t *links, uint32_t count,
                      u32_list *items) {
    uint32_t item = (uint32_t)__atomic_exchange_n(&pool->sent, 0, __ATOMIC_ACQUIRE);
    for (items->count = 0; item && item < count && items->count < count;
         item = __atomic_load_n(&links[item], __ATOMIC_RELAXED))
        vec_push(items, item);
    for (size_t low = 0, high = items->count; low + 1 < high; low++) {
        item = items->at[--high];
        items->at[high] = items->at[low];
        items->at[low] = item;
    }
}

static struct perf_record sample_of(const struct agent_feed *feed, uint32_t kind, uint64_t time_ns,
                                    const void *payload, size_t size) {
    return (struct perf_record){.type = PERF_RECORD_SAMPLE,
                                .misc = PERF_RECORD_MISC_USER,
                                .attr = feed->config.attr,
                                .pid = -1,
                                .tid = -1,
                                .cpu = UINT32_MAX,
                                .time_ns = time_ns,
                                .sample = {.period = kind, .raw = cursor_over(payload, size)}};
}

static void read_cell(struct agent_feed *feed, const struct agent_cell *shared, uint64_t now_ns,
                      struct feed_sink *sink) {
    struct agent_cell *cell = memcpy(&feed->copy, shared, offsetof(struct agent_cell, body));
    size_t stack_offset = roundup((size_t)cell->payload_size, sizeof(uint64_t));
    size_t size = stack_offset + cell->stack_size;
    size_t register_count = (size_t)__builtin_popcountll(cell->register_mask);
    if (size > AGENT_BODY_SIZE || register_count > AGENT_REGISTERS || cell->pid <= 0 ||
        cell->tid <= 0 || cell->kind == AGENT_TICKET) {
        __atomic_add_fetch(&feed->config.channel->dropped, 1, __ATOMIC_RELAXED);
        return;
    }
    memcpy(cell->body, shared->body, size);
    struct perf_record record =
        sample_of(feed, cell->kind, MIN(cell->time_ns, now_ns), cell->body, cell->payload_size);
    struct perf_sample *sample = &record.sample;
    record.pid = cell->pid;
    record.tid = cell->tid;
    if (register_count) {
        sample->regs_abi = PERF_SAMPLE_REGS_ABI_64;
        sample->regs_mask = cell->register_mask;
        sample->regs = cursor_over(cell->registers, register_count * sizeof(uint64_t));
        sample->stack = cursor_over(cell->body + stack_offset, cell->stack_size);
        sample->stack_wanted = MAX(cell->stack_room, 1);
        perf_sample_register(sample, perf_arch_of(ARCH_HOST)->pc, &sample->ip);
    }
    sink->add(sink, &record, cell, offsetof(struct agent_cell, body) + size);
    if (feed->config.with_resident)
        map_put(&feed->pids, cell->pid);
}

static void read_resident_sizes(struct agent_feed *feed, uint64_t now_ns, struct feed_sink *sink) {
    typeof(feed->pids) living = {0};
    vec_each (pid, &feed->pids) {
        AUTO_FREE char *text = file_text("/proc/%d/statm", pid->key);
        unsigned long long pages = 0;
        if (text && sscanf(text, "%*u %llu", &pages) == 1 && pages)
            map_put(&living, pid->key);
        uint64_t bytes = pages * (uint64_t)sysconf(_SC_PAGESIZE);
        struct perf_record record = sample_of(feed, AGENT_RESIDENT, now_ns, &bytes, sizeof bytes);
        record.pid = record.tid = pid->key;
        sink->add(sink, &record, &bytes, sizeof bytes);
    }
    map_free(&feed->pids);
    feed->pids = living;
    feed->resident_ns = now_ns;
}

/* Tickets are taken first, so that none is seen before the message that announced it. While the
 * drain is crowded the cells are not given back, which makes the job wait. */
static void read_messages(struct drain_feed *base, struct feed_sink *sink, bool is_crowded) {
    struct agent_feed *feed = (struct agent_feed *)base;
    struct agent_channel *channel = feed->config.channel;
    eventfd_t rings;
    eventfd_read(base->fd, &rings);
    AUTO(vec_free) u32_list tickets = {0};
    take_sent(&channel->ticket_pool, channel->ticket_links, AGENT_TICKETS, &tickets);
    take_sent(&channel->cell_pool, channel->cell_links, AGENT_CELLS, &feed->items);
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    vec_each (cell, &feed->items) {
        read_cell(feed, &channel->cells[*cell], now_ns, sink);
        vec_push(&feed->held_cells, *cell);
    }
    vec_each (ticket, &tickets) {
        uint64_t time_ns = MIN(channel->ticket_times_ns[*ticket], now_ns);
        struct perf_record record = sample_of(feed, AGENT_TICKET, time_ns, ticket, sizeof *ticket);
        sink->add(sink, &record, ticket, sizeof *ticket);
        agent_list_push(&channel->ticket_pool.spare, channel->ticket_links, *ticket);
    }
    for (; !is_crowded && feed->held_cells.count; feed->held_cells.count--) {
        agent_list_push(&channel->cell_pool.spare, channel->cell_links,
                        *vec_last(&feed->held_cells));
        __atomic_add_fetch(&channel->cells_returned, 1, __ATOMIC_RELAXED);
    }
    if (now_ns - feed->resident_ns >= resident_interval_ns)
        read_resident_sizes(feed, now_ns, sink);
}

struct error *agent_feed_create(const struct agent_feed_config *config, struct drain_feed **ret) {
    struct agent_feed *feed = xcalloc(1, sizeof *feed);
    feed->config = *config;
    feed->feed = (struct drain_feed){eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), read_messages};
    feed->is_listening = feed->feed.fd >= 0 &&
                         !(errno = pthread_create(&feed->listener, NULL, listen_to_doorbell, feed));
    if (feed->is_listening) {
        *ret = &feed->feed;
        return NULL;
    }
    struct error *error = error_errno("cannot listen to the agent");
    agent_feed_destroy(&feed->feed);
    return error;
}

void agent_feed_destroy(struct drain_feed *base) {
    struct agent_feed *feed = (struct agent_feed *)base;
    if (!feed)
        return;
    if (feed->is_listening) {
        __atomic_store_n(&feed->must_stop, true, __ATOMIC_RELEASE);
        __atomic_add_fetch(&feed->config.channel->doorbell, 1, __ATOMIC_RELEASE);
        syscall(SYS_futex, &feed->config.channel->doorbell, FUTEX_WAKE, 1);
        pthread_join(feed->listener, NULL);
    }
    alloc_close(&base->fd);
    vec_free(&feed->items);
    vec_free(&feed->held_cells);
    map_free(&feed->pids);
    free(feed);
}
