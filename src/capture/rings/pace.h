/* When to resolve the samples that have gathered. Long batches cost much less, as the target
 * empties the processor's caches between them. But a new file must be opened before it can vanish,
 * and a hole in a stack mended before it cuts many samples. So the wait is a small part of the time
 * since anything of that kind happened. All zeroes is the start. */
#pragma once
#include "perfabi/record.h"

enum {
    PACE_THREADS = 256,
    PACE_FILES = 1024,
};

struct pace {
    uint64_t news_ns, due_ns;
    size_t gathered_bytes;
    uint64_t copy_ends[PACE_THREADS]; /* where each thread's last short copy of its stack ended */
    uint64_t files[PACE_FILES];       /* hashes of those that were mapped lately */
    bool saw_new_file;
};

/* `size` is the room that the record takes while it waits. */
void pace_note(struct pace *pace, const struct perf_record *record, size_t size);
/* Whether a file has been mapped for the first time since the last call. More often follow. */
bool pace_take_new_file(struct pace *pace);
/* If it says yes, the next wait begins. */
bool pace_is_due(struct pace *pace, uint64_t now_ns);
