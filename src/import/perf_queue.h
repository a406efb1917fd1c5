/* Holds copies of records until they can be given in time order, in bounded memory.
 *
 * perf empties each CPU's ring in turn, and marks the end of every round. Whatever comes after a
 * mark is newer than all that came before the mark before it. When rounds are too large or are not
 * marked, the older half is let go each time the queue is full. */
#pragma once
#include "base/cursor.h"
#include "perfabi/order.h"

enum {
    PERF_QUEUE_BYTES = 256 << 20,
};

struct perf_block {
    uint8_t *bytes;
    size_t used, records;
};

/* Starts as zeroes but for `limit_bytes`. */
struct perf_queue {
    size_t limit_bytes;
    struct order order;
    VEC(struct perf_block) blocks;
    u32_list free_blocks;
    uint32_t filling;
    size_t held_bytes;
    uint64_t newest_ns, round_ns; /* of all records, and of those before the last mark */
    uint64_t ready_ns;
    bool is_shedding;
};

void perf_queue_deinit(struct perf_queue *queue);

/* Returns whether the queue is now full, so that records must be taken. */
bool perf_queue_add(struct perf_queue *queue, uint64_t time_ns, struct cursor record);
void perf_queue_end_round(struct perf_queue *queue);
void perf_queue_end_input(struct perf_queue *queue);
/* The next record that is ready, borrowed until the next perf_queue_add. */
bool perf_queue_take(struct perf_queue *queue, struct cursor *ret);
