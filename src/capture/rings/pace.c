#include "capture/rings/pace.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/clock.h"
#include "perfabi/arch.h"

enum {
    CALM_PER_WAIT = 8,
    BATCH_BYTES = 3 << 20,
    LARGE_COPY_BYTES = 32 << 10, /* most stacks fill a smaller one */
    DEEP_SAMPLE_COST = 16,       /* so that in the long run one sample in as many is hurried */
    DEEP_BUDGET = 500 * DEEP_SAMPLE_COST,
};

static const uint64_t shortest_wait_ns = 2 * NS_PER_MS, wary_wait_ns = 12 * NS_PER_MS;
static const uint64_t spell_gap_ns = 4 * NS_PER_MS, wary_ns = 3 * NS_PER_S;

static bool is_deep(struct pace *pace, const struct perf_record *record) {
    const struct perf_sample *sample = &record->sample;
    if (record->cpu == UINT32_MAX) /* a sleeping thread's copy runs on into whatever follows */
        return false;
    if (sample->stack_wanted < LARGE_COPY_BYTES ||
        sample->stack.left < sample->stack_wanted / 4 * 3) {
        pace->depth_spent -= pace->depth_spent > 0;
        return false;
    }
    pace->depth_spent = MIN(pace->depth_spent + DEEP_SAMPLE_COST, 2 * (uint64_t)DEEP_BUDGET);
    bool is_rare = pace->depth_spent < DEEP_BUDGET;
    pace->deep_ns = is_rare ? MAX(pace->deep_ns, record->time_ns) : 0;
    return is_rare;
}

/* A short copy ends at the top of its stack, which stays put, or else at a hole. */
static bool may_show_hole(struct pace *pace, const struct perf_record *record) {
    const struct perf_sample *sample = &record->sample;
    uint64_t end, *last = &pace->copy_ends[(uint32_t)record->tid % PACE_THREADS];
    if (sample->stack.left == sample->stack_wanted ||
        !perf_sample_register(sample, perf_arch_of(ARCH_HOST)->sp, &end) ||
        (end += sample->stack.left) == *last)
        return false;
    *last = end;
    return true;
}

static void note_file(struct pace *pace, const struct perf_mmap *mmap) {
    uint64_t build =
        XXH64(mmap->build_id, mmap->build_id_size, mmap->inode + mmap->inode_generation);
    uint64_t hash = XXH64(mmap->path, strlen(mmap->path), build);
    pace->saw_new_file |= pace->files[hash % PACE_FILES] != hash;
    pace->files[hash % PACE_FILES] = hash;
}

/* A program maps its files at its start, one after another. */
uint64_t pace_next_wait(struct pace *pace, uint64_t now_ns, uint64_t last_ns) {
    bool is_urgent = pace->saw_new_file || !last_ns || now_ns < pace->deep_ns + spell_gap_ns;
    pace->saw_new_file = false;
    uint64_t wait_ns = is_urgent ? shortest_wait_ns : last_ns + last_ns / 4;
    return now_ns < pace->deep_ns + wary_ns ? MIN(wait_ns, wary_wait_ns) : wait_ns;
}

void pace_note(struct pace *pace, const struct perf_record *record, size_t size) {
    pace->gathered_bytes += size;
    if (record->type == PERF_RECORD_SAMPLE && is_deep(pace, record))
        pace->due_ns = 0;
    if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE ||
        (record->type == PERF_RECORD_SAMPLE && !may_show_hole(pace, record)))
        return;
    if (record->type == PERF_RECORD_MMAP2)
        note_file(pace, &record->mmap);
    pace->news_ns = MAX(pace->news_ns, record->time_ns);
    pace->due_ns = 0;
}

bool pace_is_due(struct pace *pace, uint64_t now_ns) {
    if (now_ns < pace->due_ns && pace->gathered_bytes < BATCH_BYTES)
        return false;
    if (!pace->news_ns)
        pace->news_ns = now_ns;
    pace->due_ns = now_ns + (now_ns - MIN(now_ns, pace->news_ns)) / CALM_PER_WAIT;
    pace->gathered_bytes = 0;
    return true;
}
