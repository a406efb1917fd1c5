/* When to resolve the samples that have gathered. Long batches cost much less, as the target
 * empties the processor's caches between them. But a new file must be opened before it can vanish,
 * and a hole in a stack mended before it cuts many samples. So the wait is a small part of the time
 * since anything of that kind happened.
 *
 * A stack that outgrows the copy is cut until the resolver has seen it, and must be followed as it
 * moves. So the waits are short during a spell of deep stacks, and for a while after it, as another
 * may come. A program that is mostly deep gains little from that, and keeps the long waits.
 *
 * All zeroes is the start. */
#pragma once
#include "perfabi/record.h"

enum {
    PACE_THREADS = 256,
    PACE_FILES = 1024,
};

struct pace {
    uint64_t news_ns, due_ns;
    size_t gathered_bytes;
    uint64_t deep_ns;                 /* of the last sample that all but filled its copy */
    uint64_t depth_spent;             /* grows with each such sample, and shrinks with any other */
    uint64_t copy_ends[PACE_THREADS]; /* where each thread's last short copy of its stack ended */
    uint64_t files[PACE_FILES];       /* hashes of those that were mapped lately */
    bool saw_new_file;
};

/* `size` is the room that the record takes while it waits. */
void pace_note(struct pace *pace, const struct perf_record *record, size_t size);
/* How long to leave the rings alone, after a wait of `last_ns`, which is 0 at the start. */
uint64_t pace_next_wait(struct pace *pace, uint64_t now_ns, uint64_t last_ns);
/* If it says yes, the next wait begins. */
bool pace_is_due(struct pace *pace, uint64_t now_ns);
