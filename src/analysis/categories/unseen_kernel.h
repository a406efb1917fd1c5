/* Time in the kernel that a clock's samples do not show: all of it for an ordinary user, and the
 * context switches for anyone.
 *
 * How much there is, is measured: switch records give a thread's time on a CPU, and the samples
 * account for only part of it. Whose it is, is an estimate from the samples around each gap. Gaps
 * that come close together form a spell, which goes to its witnesses (see system_calls.h). A gap
 * that is full of brief turns on the CPU goes to where the thread was last seen to yield or sleep.
 * The rest belongs to nobody. */
#pragma once
#include "analysis/categories/owners.h"

struct unseen_share {
    thread_id thread;
    stack_id stack; /* the sample that stands for it; 0 if there is none */
    uint64_t ns;
};

typedef VEC(struct unseen_share) unseen_shares;

/* Whether `event` is a clock that missed such time, in a run with the records to measure it. */
bool unseen_kernel_applies(const struct dict *dict, event_id event);

/* Appends the time that the run's filter lets through. Without `owners`, no stack gets any. */
MUST_CHECK struct error *unseen_kernel_find(struct run *run, event_id event,
                                            const struct owner *owners, unseen_shares *ret);
