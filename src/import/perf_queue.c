#include "import/perf_queue.h"

enum {
    BLOCK_BYTES = 256 << 10, /* a record has less than 64 KiB */
    ITEM_BYTES = 2 * sizeof(struct order_item),
};

void perf_queue_deinit(struct perf_queue *queue) {
    order_deinit(&queue->order);
    vec_each (block, &queue->blocks)
        free(block->bytes);
    vec_free(&queue->blocks);
    vec_free(&queue->free_blocks);
}

static void start_block(struct perf_queue *queue) {
    if (queue->free_blocks.count) {
        queue->filling = queue->free_blocks.at[--queue->free_blocks.count];
    } else {
        queue->filling = (uint32_t)queue->blocks.count;
        vec_push(&queue->blocks, (struct perf_block){xmalloc(BLOCK_BYTES)});
    }
    queue->held_bytes += BLOCK_BYTES;
}

bool perf_queue_add(struct perf_queue *queue, uint64_t time_ns, struct cursor record) {
    if (!queue->blocks.count || queue->blocks.at[queue->filling].used + record.left > BLOCK_BYTES)
        start_block(queue);
    struct perf_block *block = &queue->blocks.at[queue->filling];
    const void *copy = memcpy(block->bytes + block->used, record.at, record.left);
    block->used += record.left;
    block->records++;
    order_add(&queue->order, time_ns, copy, (uint32_t)record.left, queue->filling);
    queue->newest_ns = MAX(queue->newest_ns, time_ns);
    queue->held_bytes += ITEM_BYTES;
    queue->is_shedding = queue->held_bytes > queue->limit_bytes;
    return queue->is_shedding;
}

void perf_queue_end_round(struct perf_queue *queue) {
    queue->ready_ns = queue->round_ns;
    queue->round_ns = queue->newest_ns;
}

void perf_queue_end_input(struct perf_queue *queue) {
    queue->ready_ns = UINT64_MAX;
}

bool perf_queue_take(struct perf_queue *queue, struct cursor *ret) {
    queue->is_shedding &= queue->held_bytes > queue->limit_bytes / 2;
    struct order_item item;
    if (!order_take(&queue->order, queue->is_shedding ? UINT64_MAX : queue->ready_ns, &item))
        return false;
    *ret = cursor_over(item.bytes, item.size);
    queue->held_bytes -= ITEM_BYTES;
    struct perf_block *block = &queue->blocks.at[item.tag];
    if (--block->records)
        return true;
    block->used = 0;
    if (item.tag != queue->filling) {
        vec_push(&queue->free_blocks, item.tag);
        queue->held_bytes -= BLOCK_BYTES;
    }
    return true;
}
