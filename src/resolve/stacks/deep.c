#include "resolve/stacks/deep.h"

#include <sys/uio.h>

#include "base/clock.h"
#include "resolve/stacks/holes.h"

enum {
    SAVED_BYTES = 256, /* below its return address, where a function saves registers */
    MAX_THREAD_BYTES = 4 << 20,
    MAX_BYTES = 32 << 20,
    PAUSE_NS_PER_BYTE = 50, /* reading again costs the recorder about a hundredth of its time */
};
#define PAUSE_NS (4 * NS_PER_MS)
#define TREND_NS (100 * NS_PER_MS) /* an older stack pointer does not show where a thread heads */
#define IDLE_NS NS_PER_S           /* after which a thread gets its debug register back */

static void drop(struct deep_stacks *deep, struct deep_watch *watch) {
    deep->bytes -= watch->outer.size;
    free((void *)watch->outer.bytes);
    *watch = (struct deep_watch){0};
}

static void forget(struct deep_stacks *deep, struct deep_thread *thread) {
    trap_close(&thread->trap);
    drop(deep, &thread->latest);
    drop(deep, &thread->earlier);
    *thread = (struct deep_thread){0};
}

void deep_stacks_deinit(struct deep_stacks *deep) {
    for (size_t i = 0; i < DEEP_THREADS; i++)
        forget(deep, &deep->threads[i]);
}

static struct deep_thread *thread_of(struct deep_stacks *deep, int32_t tid) {
    for (size_t i = 0; i < DEEP_THREADS; i++)
        if (deep->threads[i].tid == tid)
            return &deep->threads[i];
    return NULL;
}

static void forget_idle(struct deep_stacks *deep, uint64_t time_ns) {
    if (time_ns < deep->swept_ns + PAUSE_NS)
        return;
    deep->swept_ns = time_ns;
    for (size_t i = 0; i < DEEP_THREADS; i++)
        if (deep->threads[i].tid && time_ns > deep->threads[i].used_ns + IDLE_NS)
            forget(deep, &deep->threads[i]);
}

/* Returns false if the slot has been written, and then gives the time of that, or 0. */
static bool is_quiet(const struct trap *trap, uint64_t *written_ns) {
    *written_ns = 0;
    if (!trap->ring)
        return !trap_has_fired(trap);
    AUTO(buffer_deinit) struct buffer records = {0};
    trap_take(trap, &records);
    struct cursor first = cursor_over(records.at, records.count);
    if ((uint32_t)cursor_u64(&first) == PERF_RECORD_SAMPLE)
        *written_ns = cursor_u64(&first);
    return !records.count;
}

static void check(struct deep_thread *thread) {
    if (!thread->trap.is_open)
        return;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), written_ns;
    if (is_quiet(&thread->trap, &written_ns)) {
        thread->latest.quiet_ns = now_ns;
        return;
    }
    if (written_ns)
        thread->latest.quiet_ns = written_ns - 1;
    trap_close(&thread->trap);
}

const struct deep_watch *deep_stacks_find(struct deep_stacks *deep, int32_t tid, uint64_t time_ns) {
    if (!deep->bytes || !tid)
        return NULL;
    forget_idle(deep, time_ns);
    struct deep_thread *thread = thread_of(deep, tid);
    if (!thread)
        return NULL;
    if (time_ns >= thread->latest.read_ns)
        drop(deep, &thread->earlier);
    if (time_ns > thread->latest.quiet_ns)
        check(thread);
    const struct deep_watch *watch =
        time_ns < thread->latest.read_ns ? &thread->earlier : &thread->latest;
    if (time_ns < watch->read_ns || time_ns > watch->quiet_ns)
        return NULL;
    thread->used_ns = time_ns;
    return watch;
}

bool deep_watch_proves(const struct deep_watch *watch, const struct unwind_stack *copy,
                       const struct unwind_result *walked) {
    /* A sample can come between a call that writes to the slot and the kernel's report of that. */
    if (copy->start == watch->slot)
        return false;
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

/* A slot serves until its call returns, or the stack grows so that the copy no longer reaches it.
 * This gives the quarter of the copy, from 1 to 3, that leaves the most room ahead. */
static unsigned quarter_ahead(const struct deep_thread *thread, uint64_t time_ns,
                              const struct unwind_stack *copy) {
    if (!thread->tid || time_ns > thread->used_ns + TREND_NS)
        return 2;
    uint64_t step = copy->size / 8;
    return copy->start + step < thread->sp ? 1 : copy->start > thread->sp + step ? 3 : 2;
}

/* Whether the thread heads for where its watchpoint no longer serves. */
static bool is_leaving(const struct deep_thread *thread, unsigned quarter,
                       const struct unwind_stack *copy) {
    uint64_t offset = thread->latest.slot - copy->start;
    return quarter == 1 ? offset > copy->size / 8 * 5 : quarter == 3 && offset < copy->size / 8 * 3;
}

static uint64_t choose_slot(unsigned quarter, const struct unwind_stack *copy,
                            const struct unwind_result *walked) {
    for (size_t i = 1; i < walked->count; i++)
        if (walked->entries[i].slot >= copy->start + copy->size / 4 * quarter)
            return walked->entries[i].slot;
    return walked->wanted_slot;
}

static bool set_watchpoint(struct deep_thread *thread, uint64_t addr) {
    struct perf_event_attr attr = {
        .bp_type = HW_BREAKPOINT_W, .bp_addr = addr, .bp_len = UNWIND_WORD};
    return trap_open(&thread->trap, thread->tid, attr, 0) && trap_allow(&thread->trap, 1);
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

static void move_watch(struct deep_stacks *deep, struct deep_thread *thread, uint64_t slot) {
    check(thread);
    trap_close(&thread->trap);
    drop(deep, &thread->earlier);
    thread->earlier = thread->latest;
    struct deep_watch *watch = &thread->latest;
    *watch = (struct deep_watch){slot};
    if (set_watchpoint(thread, slot))
        watch->outer =
            read_outer(thread->tid, slot, MIN(MAX_THREAD_BYTES, MAX_BYTES - deep->bytes));
    if (!watch->outer.size)
        trap_close(&thread->trap);
    deep->bytes += watch->outer.size;
    watch->read_ns = clock_ns(CLOCK_MONOTONIC);
}

void deep_stacks_watch(struct deep_stacks *deep, int32_t tid, uint64_t time_ns,
                       const struct unwind_stack *copy, const struct unwind_result *walked) {
    forget_idle(deep, time_ns);
    struct deep_thread *thread = thread_of(deep, tid);
    thread = thread ? thread : thread_of(deep, 0);
    if (!thread || !tid ||
        time_ns < thread->latest.read_ns + PAUSE_NS + thread->latest.outer.size * PAUSE_NS_PER_BYTE)
        return;
    unsigned quarter = quarter_ahead(thread, time_ns, copy);
    if (copy->read_outer && thread->trap.is_open && !is_leaving(thread, quarter, copy))
        return;
    uint64_t slot = choose_slot(quarter, copy, walked);
    if (!slot)
        return;
    if (!thread->tid)
        *thread = (struct deep_thread){tid};
    thread->sp = copy->start;
    thread->used_ns = time_ns;
    move_watch(deep, thread, slot);
}
