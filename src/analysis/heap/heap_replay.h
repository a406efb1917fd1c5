/* Plays a recording's sampled blocks back. The peak is each recorder's own: the moment at which the
 * live bytes of all its processes were most. Memory follows the blocks that are live at once. */
#pragma once
#include "model/source.h"

#define HEAP_KINDS (KIND(RECORD_HEAP_BLOCK) | KIND(RECORD_HEAP_CHANGE))

enum heap_measure {
    HEAP_ALLOCATED,
    HEAP_LIVE, /* when its process or the recording ended */
    HEAP_PEAK,
    HEAP_MEASURES,
};

struct heap_block {
    thread_id thread;
    string_id comm;
    stack_id stack;
    uint64_t size, live_bytes;
};

struct heap_listener {
    /* The block adds `bytes` to a measure. Times do not go back within a recorder. */
    void (*count)(struct heap_listener *listener, enum heap_measure measure,
                  const struct heap_block *block, uint64_t bytes, uint64_t time_ns);
    /* Its live bytes have changed. Comes before the counts of a peak that it makes. May be NULL. */
    void (*change)(struct heap_listener *listener, const struct heap_block *block, int64_t bytes,
                   uint64_t time_ns);
};

struct heap_origin {
    uint64_t peak_bytes, peak_ns, peak_step;
    uint64_t live_bytes, steps, latest_ns; /* so far in this pass */
    MAP(struct heap_entry {
        uint32_t key;
        struct heap_block block;
    }) blocks;
};

struct heap_replay {
    const struct dict *dict;
    struct heap_origin *origins;
    struct heap_span {
        uint64_t first_ns, last_ns;
    } * spans; /* by process: of its allocations */
};

bool heap_is_recorded(const struct dict *dict);

/* Finds the peaks, in a pass of its own. Call heap_replay_deinit afterwards, also on failure. */
MUST_CHECK struct error *heap_replay_init(struct heap_replay *replay, struct source *source);
void heap_replay_deinit(struct heap_replay *replay);

/* Each later pass feeds all the records of HEAP_KINDS, and then finishes. Others are ignored. */
void heap_replay_feed(struct heap_replay *replay, const struct batch *batch,
                      const struct record *record, struct heap_listener *listener);
/* With a NULL listener it only forgets the pass. */
void heap_replay_finish(struct heap_replay *replay, struct heap_listener *listener);
