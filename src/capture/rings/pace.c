#include "capture/rings/pace.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "perfabi/arch.h"

enum {
    CALM_PER_WAIT = 8,
    BATCH_BYTES = 3 << 20,
};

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

bool pace_take_new_file(struct pace *pace) {
    bool saw = pace->saw_new_file;
    pace->saw_new_file = false;
    return saw;
}

void pace_note(struct pace *pace, const struct perf_record *record, size_t size) {
    pace->gathered_bytes += size;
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
