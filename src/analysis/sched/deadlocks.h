/* Cycles of threads that each wait, without a timeout, for a mutex that the next one owns or for
 * the next one to end. Every link was read while all of them slept, and none ran again until it
 * died or the recording ended. */
#pragma once
#include "analysis/sched/sleeps.h"

struct deadlock_link {
    thread_id thread;
    struct cause cause; /* its holder is the next link's thread, or the first one's */
};

struct deadlock {
    VEC(struct deadlock_link) links;
    uint64_t start_ns; /* when it closed */
    bool is_void;      /* it came apart, or was too brief to tell */
};

/* All zeroes is empty. */
struct deadlocks {
    VEC(struct deadlock) all;
    u32_list of_thread; /* an index plus 1 */
};

void deadlocks_deinit(struct deadlocks *deadlocks);
/* Call it after `sleeps` was fed a RECORD_BLOCKED of this thread. */
void deadlocks_look(struct deadlocks *deadlocks, const struct dict *dict,
                    const struct sleeps *sleeps, thread_id thread);
/* Call it with every interval. */
void deadlocks_follow(struct deadlocks *deadlocks, const struct dict *dict,
                      const struct thread_interval *interval);
