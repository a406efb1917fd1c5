#include "import/perf_queue.h"

#include "base/prefetch.h"

enum {
    BLOCK_BYTES = 256 << 10,      /* a record has less than 64 KiB */
    SLAB_BYTES = HUGE_PAGE_BYTES, /* which saves large rounds most of their page faults */
    SLAB_BLOCKS = SLAB_BYTES / BLOCK_BYTES,
    RUN_BYTES = 2 * sizeof(struct perf_run), /* with the room that a vector keeps */
    FETCH_AHEAD = 512,
};

struct label {
    uint64_t time_ns;
    uint32_t size;
} __attribute__((packed));

void perf_queue_deinit(struct perf_queue *queue) {
    for (size_t i = 0; i < queue->blocks.count; i += SLAB_BLOCKS)
        free(queue->blocks.at[i].bytes);
    vec_free(&queue->blocks);
    vec_free(&queue->free_blocks);
    vec_free(&queue->runs);
}

static uint8_t *allocate_block(const struct perf_queue *queue) {
    if (queue->blocks.count % SLAB_BLOCKS)
        return vec_last(&queue->blocks)->bytes + BLOCK_BYTES;
    return queue->blocks.count ? xmalloc_huge(SLAB_BYTES) : xmalloc(SLAB_BYTES);
}

static bool is_before(const struct perf_run *a, const struct perf_run *b) {
    return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a->serial < b->serial;
}

static void close_run(struct perf_queue *queue) {
    struct perf_run run = queue->growing;
    if (run.start == run.end)
        return;
    vec_push(&queue->runs, run);
    size_t at = queue->runs.count - 1;
    for (; at && is_before(&run, &queue->runs.at[(at - 1) / 2]); at = (at - 1) / 2)
        queue->runs.at[at] = queue->runs.at[(at - 1) / 2];
    queue->runs.at[at] = run;
    queue->blocks.at[run.block].runs++;
    queue->held_bytes += RUN_BYTES;
    queue->growing.serial++;
    queue->growing.start = run.end;
}

static void start_block(struct perf_queue *queue) {
    if (!queue->free_blocks.count) {
        vec_push(&queue->free_blocks, (uint32_t)queue->blocks.count);
        vec_push(&queue->blocks, (struct perf_block){allocate_block(queue)});
    }
    queue->growing.block = queue->free_blocks.at[--queue->free_blocks.count];
    queue->growing.start = queue->growing.end = 0;
    queue->held_bytes += BLOCK_BYTES;
}

bool perf_queue_add(struct perf_queue *queue, uint64_t time_ns, const void *bytes, size_t size) {
    struct perf_run *run = &queue->growing;
    bool fits = queue->blocks.count && run->end + sizeof(struct label) + size <= BLOCK_BYTES;
    if (!fits || time_ns < queue->added_ns)
        close_run(queue);
    if (!fits)
        start_block(queue);
    if (run->start == run->end)
        run->time_ns = time_ns;
    struct label *label = (struct label *)(queue->blocks.at[run->block].bytes + run->end);
    *label = (struct label){time_ns, (uint32_t)size};
    run->end += (uint32_t)(sizeof *label + size);
    queue->added_ns = time_ns;
    queue->newest_ns = MAX(queue->newest_ns, time_ns);
    queue->is_shedding = queue->held_bytes > queue->limit_bytes;
    memcpy(label + 1, bytes, size);
    return queue->is_shedding;
}

void perf_queue_end_round(struct perf_queue *queue) {
    queue->ready_ns = queue->round_ns;
    queue->round_ns = queue->newest_ns;
}

void perf_queue_end_input(struct perf_queue *queue) {
    queue->ready_ns = UINT64_MAX;
}

static void drop_first_run(struct perf_queue *queue) {
    uint32_t block = queue->runs.at[0].block;
    queue->runs.at[0] = queue->runs.at[--queue->runs.count];
    queue->held_bytes -= RUN_BYTES;
    if (--queue->blocks.at[block].runs)
        return;
    if (block == queue->growing.block) {
        queue->growing.start = queue->growing.end = 0;
    } else {
        vec_push(&queue->free_blocks, block);
        queue->held_bytes -= BLOCK_BYTES;
    }
}

static void sink_first_run(struct perf_queue *queue) {
    struct perf_run *runs = queue->runs.at;
    for (size_t at = 0, child; (child = 2 * at + 1) < queue->runs.count; at = child) {
        child += child + 1 < queue->runs.count && is_before(&runs[child + 1], &runs[child]);
        if (!is_before(&runs[child], &runs[at]))
            return;
        struct perf_run later = runs[at];
        runs[at] = runs[child];
        runs[child] = later;
    }
}

const void *perf_queue_take(struct perf_queue *queue, size_t *size) {
    if (queue->growing.start != queue->growing.end)
        close_run(queue);
    queue->is_shedding &= queue->held_bytes > queue->limit_bytes / 2;
    struct perf_run *run = queue->runs.at;
    if (!queue->runs.count || (run->time_ns > queue->ready_ns && !queue->is_shedding))
        return NULL;
    queue->late += run->time_ns && run->time_ns < queue->taken_ns;
    queue->taken_ns = MAX(queue->taken_ns, run->time_ns);

    const uint8_t *block = queue->blocks.at[run->block].bytes;
    const struct label *label = (const struct label *)(block + run->start);
    *size = label->size;
    run->start += (uint32_t)sizeof *label + label->size;
    prefetch(block + MIN(run->start + FETCH_AHEAD, run->end));
    if (run->start == run->end)
        drop_first_run(queue);
    else
        run->time_ns = ((const struct label *)(block + run->start))->time_ns;
    sink_first_run(queue);
    return label + 1;
}
