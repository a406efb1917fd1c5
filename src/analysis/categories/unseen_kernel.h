/* Time in the kernel that a clock's samples do not show: all of it for an ordinary user, and the
 * context switches for anyone.
 *
 * How much there is, is measured: switch records give a thread's time on a CPU, and the samples
 * account for only part of it. Falling asleep and waking take some of it, and that goes to the
 * sleep's stack. The rest is an estimate from the samples around each gap. Gaps that come close
 * together form a spell, which goes to its witnesses (see system_calls.h). A gap that is full of
 * yields goes to where the thread was last seen to yield. What page faults may have taken belongs
 * to nobody, like all the rest. */
#pragma once
#include "analysis/categories/owners.h"
#include "analysis/sched/sleeps.h"

#define KINDS_UNSEEN (KINDS_SLEEPS | KIND(RECORD_SAMPLE) | KIND(RECORD_FAULTS))

struct unseen_share {
    thread_id thread;
    stack_id stack; /* the sample or sleep that stands for it; 0 if there is none */
    uint64_t ns;
};

typedef VEC(struct unseen_share) unseen_shares;

/* Whether `event` is a clock that missed such time, in a run with the records to measure it. */
bool unseen_kernel_applies(const struct dict *dict, event_id event);

/* Appends the time that the run's filter lets through. Without `owners`, no stack gets any. */
MUST_CHECK struct error *unseen_kernel_find(struct run *run, event_id event,
                                            const struct owner *owners, unseen_shares *ret);

/* The same search, for a caller that makes its own pass. */

struct unseen_listener {
    /* `at` is a sample that gives the thread, its name, the time and the CPU. A context switch,
     * whose cost is known only at the end, comes with no `ns`. */
    void (*pay)(struct unseen_listener *listener, const struct record *at, stack_id stack,
                uint64_t ns);
};

struct unseen_kernel;

/* All is borrowed. */
struct unseen_kernel *unseen_kernel_create(const struct dict *dict, event_id event,
                                           const struct owner *owners, const struct sleeps *sleeps,
                                           struct unseen_listener *listener);
/* Accepts NULL. */
void unseen_kernel_destroy(struct unseen_kernel *search);
/* Call it with each interval that the sleeps give. `record` ended it, and may be NULL. */
void unseen_kernel_add_interval(struct unseen_kernel *search,
                                const struct thread_interval *interval,
                                const struct record *record);
/* And then with each record of KINDS_UNSEEN. */
void unseen_kernel_add_record(struct unseen_kernel *search, const struct record *record);
/* After the last interval. */
void unseen_kernel_finish(struct unseen_kernel *search);
