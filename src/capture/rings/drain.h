/* Empties the rings on a thread of its own and gives their records in time order. That thread only
 * copies, so the kernel has room even while the reader spends a long moment on one binary. The
 * queue between them is bounded: past one mark it keeps samples without their stacks, and past a
 * second it drops them, and counts them as the kernel counts its own losses. */
#pragma once
#include "capture/rings/feed.h"
#include "capture/rings/rings.h"
#include "perfabi/record.h"

struct drain;

/* The rings, the feeds and the layout are borrowed, and must not change. `feeds` may be NULL. Both
 * are read at least every `interval_ns`. */
MUST_CHECK struct error *drain_create(const ring_list *rings, const drain_feeds *feeds,
                                      const struct perf_layout *layout, uint64_t interval_ns,
                                      struct drain **ret);
/* Accepts NULL. */
void drain_destroy(struct drain *drain);

/* Readable when it is time for drain_collect, which may also be called sooner. */
int drain_fd(const struct drain *drain);
/* Makes it time again at the next reading of the rings. */
void drain_hurry(struct drain *drain);
/* Reads the rings a last time, and lets drain_next give every record. */
void drain_stop(struct drain *drain);

/* For a feed that has a thread of its own. Locking also reads the rings, so the feed has then
 * followed every switch after which a program has run before `*now_ns`. */
struct feed_sink *drain_lock(struct drain *drain, uint64_t *now_ns);
void drain_unlock(struct drain *drain);
/* Under the lock: whether the reader is behind. */
bool drain_is_crowded(const struct drain *drain);

/* Takes over what the thread has gathered; earlier records become invalid. */
void drain_collect(struct drain *drain);
/* The next collected record that no later one can precede, or NULL. */
const struct perf_record *drain_next(struct drain *drain);

struct drain_losses {
    bool overflowed; /* some ring may have been full */
    uint64_t late, malformed;
    u64_list dropped; /* by attribute */
};

/* Call it after drain_stop. */
const struct drain_losses *drain_losses(struct drain *drain);
