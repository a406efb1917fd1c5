/* Joins deferred user call chains to their samples, and keeps the records in order.
 *
 * From Linux 6.19 a sample's chain may end in a cookie instead of user addresses. Those come in a
 * record of their own when the thread next leaves the kernel, which may be after a long sleep. So
 * such a sample waits here, and all later records wait behind it. It goes on without user frames
 * when too much waits, or when the input ends. */
#pragma once
#include "base/buffer.h"
#include "perfabi/record.h"

enum {
    PERF_DEFERRED_BYTES = 128 << 20,
};

/* Positions count the bytes that have ever waited. */
struct perf_deferred_chain {
    struct {
        uint64_t cookie; /* 0 for the thread's last exec */
        int64_t tid;
    } key;
    uint64_t position;
    uint64_t exec_position; /* samples before it are of another program */
};

typedef MAP(struct perf_deferred_chain) perf_deferred_chains;

/* Starts as zeroes but for `layout` and `limit_bytes`. */
struct perf_deferred {
    const struct perf_layout *layout;
    size_t limit_bytes; /* 0 once the input has ended */
    struct buffer waiting;
    uint64_t start, next; /* the positions of `waiting`, and of the record to be taken */
    perf_deferred_chains chains;
    struct buffer joined;
    uint64_t unjoined; /* samples whose chain did not come */
};

void perf_deferred_deinit(struct perf_deferred *deferred);

/* Keeps a copy of `bytes`, which decode as `record`. False if the record need not wait. */
bool perf_deferred_hold(struct perf_deferred *deferred, const struct perf_record *record,
                        const void *bytes, size_t size);
/* The next record that need wait no longer, borrowed until the next call of either function. */
bool perf_deferred_take(struct perf_deferred *deferred, struct perf_record *ret);
