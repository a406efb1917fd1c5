#include "resolve/stacks/deep.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/clock.h"
#include "resolve/stacks/holes.h"

enum {
    SAVED_BYTES = 256, /* below its return address, where a function saves registers */
    MAX_THREAD_BYTES = 4 << 20,
    MAX_BYTES = 32 << 20,
    PAUSE_NS_PER_BYTE = 50, /* reading again costs the recorder about a hundredth of its time */
};
#define PAUSE_NS (10 * NS_PER_MS)
#define IDLE_NS NS_PER_S /* after which a thread gets its debug register back */

static void disarm(struct deep_watch *watch) {
    if (watch->tid && watch->fd >= 0)
        close(watch->fd);
    watch->fd = -1;
}

static void forget(struct deep_stacks *deep, struct deep_watch *watch) {
    disarm(watch);
    deep->bytes -= watch->outer.size;
    free((void *)watch->outer.bytes);
    *watch = (struct deep_watch){0};
}

void deep_stacks_deinit(struct deep_stacks *deep) {
    for (size_t i = 0; i < DEEP_WATCHES; i++)
        forget(deep, &deep->watches[i]);
}

static struct deep_watch *watch_of(struct deep_stacks *deep, int32_t tid) {
    for (size_t i = 0; i < DEEP_WATCHES; i++)
        if (deep->watches[i].tid == tid)
            return &deep->watches[i];
    return NULL;
}

static void forget_idle(struct deep_stacks *deep, uint64_t time_ns) {
    if (time_ns < deep->swept_ns + PAUSE_NS)
        return;
    deep->swept_ns = time_ns;
    for (size_t i = 0; i < DEEP_WATCHES; i++)
        if (deep->watches[i].tid && time_ns > deep->watches[i].used_ns + IDLE_NS)
            forget(deep, &deep->watches[i]);
}

/* Asking interrupts the thread, but one answer serves a whole batch of samples. */
static void ask_if_quiet(struct deep_watch *watch) {
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), writes;
    if (read(watch->fd, &writes, sizeof writes) == sizeof writes && !writes)
        watch->quiet_ns = now_ns;
    else
        disarm(watch);
}

const struct deep_watch *deep_stacks_find(struct deep_stacks *deep, int32_t tid, uint64_t time_ns) {
    if (!deep->bytes || !tid)
        return NULL;
    forget_idle(deep, time_ns);
    struct deep_watch *watch = watch_of(deep, tid);
    if (!watch || time_ns < watch->read_ns)
        return NULL;
    if (time_ns > watch->quiet_ns && watch->fd >= 0)
        ask_if_quiet(watch);
    if (time_ns > watch->quiet_ns)
        return NULL;
    watch->used_ns = time_ns;
    return watch;
}

bool deep_watch_proves(const struct deep_watch *watch, const struct unwind_stack *copy,
                       const struct unwind_result *walked) {
    /* A coroutine can run on another thread, whose writes are not watched. */
    if (walked->end != END_TOO_DEEP && (walked->end != END_WHOLE || walked->on_coroutine))
        return false;
    for (size_t i = 1; i < walked->count; i++) {
        uint64_t slot = walked->entries[i].slot;
        if (slot == watch->slot)
            return true;
        if (slot && slot - copy->start >= copy->size)
            break;
    }
    return false;
}

/* Outer calls last longer, but a sample that is a little deeper must still reach the slot. */
static uint64_t choose_slot(const struct unwind_stack *copy, const struct unwind_result *walked) {
    for (size_t i = 1; i < walked->count; i++)
        if (walked->entries[i].slot >= copy->start + copy->size / 4 * 3)
            return walked->entries[i].slot;
    return walked->wanted_slot;
}

/* Returns -1 if the processor has no watchpoint to spare, or we may not set one. */
static int watch_writes(int32_t tid, uint64_t addr) {
    struct perf_event_attr attr = {
        .type = PERF_TYPE_BREAKPOINT,
        .size = sizeof attr,
        .bp_type = HW_BREAKPOINT_W,
        .bp_addr = addr,
        .bp_len = UNWIND_WORD,
        .sample_period = 1,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    int fd = (int)syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0 || !ioctl(fd, PERF_EVENT_IOC_REFRESH, 1))
        return fd;
    close(fd);
    return -1;
}

static struct unwind_memory read_outer(int32_t tid, uint64_t slot, size_t limit) {
    uint64_t start = slot - SAVED_BYTES, end = holes_mapping_end(tid, slot);
    size_t size = end ? MIN(end - start, limit) : 0;
    uint8_t *bytes = xmalloc(size);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process */
    struct iovec from = {(void *)start, size};
    ssize_t got = process_vm_readv(tid, &(struct iovec){bytes, size}, 1, &from, 1, 0);
    return (struct unwind_memory){start, bytes, (uint64_t)MAX(got, 0)};
}

void deep_stacks_watch(struct deep_stacks *deep, int32_t tid, uint64_t time_ns,
                       const struct unwind_stack *copy, const struct unwind_result *walked) {
    forget_idle(deep, time_ns);
    struct deep_watch *watch = watch_of(deep, tid);
    if (watch && time_ns < watch->read_ns + PAUSE_NS + watch->outer.size * PAUSE_NS_PER_BYTE)
        return;
    uint64_t slot = choose_slot(copy, walked);
    watch = watch ? watch : watch_of(deep, 0);
    if (!watch || !slot || !tid)
        return;
    forget(deep, watch);
    *watch = (struct deep_watch){tid, watch_writes(tid, slot), slot, .used_ns = time_ns};
    if (watch->fd >= 0)
        watch->outer = read_outer(tid, slot, MIN(MAX_THREAD_BYTES, MAX_BYTES - deep->bytes));
    if (!watch->outer.size)
        disarm(watch);
    deep->bytes += watch->outer.size;
    watch->read_ns = clock_ns(CLOCK_MONOTONIC);
}
