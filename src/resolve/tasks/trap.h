/* A hardware breakpoint or watchpoint on one thread. It takes one of the thread's debug registers,
 * sends no signal, and fires only as often as it was allowed to. The kernel writes a sample of each
 * hit before the thread goes on, and so before any later sample of that thread. */
#pragma once
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdbool.h>

#include "base/buffer.h"

/* All zeroes is closed. */
struct trap {
    bool is_open;
    int fd;
    struct perf_event_mmap_page *ring; /* NULL if there was no memory to lock */
    size_t ring_bytes;
};

/* `attr` gives the place, and what a sample holds after its time on CLOCK_MONOTONIC. `ring_bytes`
 * is a power of two. Fails if the processor has no register to spare, or we may not set one. */
bool trap_open(struct trap *trap, int32_t tid, struct perf_event_attr attr, size_t ring_bytes);
void trap_close(struct trap *trap);

/* Lets it fire so many times more. */
bool trap_allow(const struct trap *trap, unsigned hits);
/* Moves the records that are in the ring to the end of `ret`. */
void trap_take(const struct trap *trap, struct buffer *ret);
/* For one without a ring. Asking interrupts the thread. */
bool trap_has_fired(const struct trap *trap);
