/* Holds copies of records until they can be given in time order, in bounded memory.
 *
 * perf empties each CPU's ring in turn, and marks the end of every round. Whatever comes after a
 * mark is newer than all that came before the mark before it. When rounds are too large or are not
 * marked, the older half is let go each time the queue is full.
 *
 * A ring's records are in order already. So nothing is sorted: the copies stay as they came, and
 * their ordered runs are merged as they are taken. Records of equal time stay as they came. */
#pragma once
#include <stdbool.h>

#include "base/vec.h"

enum {
    PERF_QUEUE_BYTES = 256 << 20,
};

struct perf_block {
    uint8_t *bytes;
    size_t runs;
};

/* Records in time order that lie side by side in one block, each after its time and size. */
struct perf_run {
    uint64_t time_ns; /* of the first */
    uint64_t serial;
    uint32_t block, start, end;
};

/* Starts as zeroes but for `limit_bytes`. */
struct perf_queue {
    size_t limit_bytes;
    VEC(struct perf_block) blocks;
    u32_list free_blocks;
    struct perf_run growing;   /* empty, or the last run of the block that is being filled */
    VEC(struct perf_run) runs; /* the others: a heap, with the oldest first */
    size_t held_bytes;
    uint64_t added_ns, taken_ns;  /* of the last record added, and of the newest taken */
    uint64_t newest_ns, round_ns; /* of all records, and of those before the last mark */
    uint64_t ready_ns;
    uint64_t late; /* records older than one already taken */
    bool is_shedding;
};

void perf_queue_deinit(struct perf_queue *queue);

/* Returns whether the queue is now full, so that records must be taken. */
bool perf_queue_add(struct perf_queue *queue, uint64_t time_ns, const void *bytes, size_t size);
void perf_queue_end_round(struct perf_queue *queue);
void perf_queue_end_input(struct perf_queue *queue);
/* The next record that is ready, borrowed until the next perf_queue_add; or NULL. */
const void *perf_queue_take(struct perf_queue *queue, size_t *size);
