/* Time in the kernel that an ordinary user's clock samples do not show.
 *
 * How much there is, is measured: switch records give a thread's time on a CPU, and the samples
 * account for only part of it. Whose it is, is an estimate from the samples around each gap. A
 * clock tick that falls as a system call returns is taken in the C library's wrapper, so such
 * samples are witnesses to who is making calls. Gaps that come close together form a spell, which
 * goes to its witnesses. A spell without any belongs to nobody. */
#pragma once
#include "analysis/owners.h"

struct unseen_share {
    thread_id thread;
    stack_id stack; /* the sample that stands for it; 0 if there is none */
    uint64_t ns;
};

struct unseen_kernel;

/* Whether `event` is a clock that missed the kernel, in a run with the records to measure it. */
bool unseen_kernel_applies(const struct dict *dict, event_id event);

/* Borrows `dict` and `owners`. Without owners, no time is given to any stack. */
struct unseen_kernel *unseen_kernel_create(const struct dict *dict, event_id event,
                                           const struct owner *owners);
void unseen_kernel_destroy(struct unseen_kernel *unseen);

/* Takes every sample, unfolded, and every record of KINDS_THREAD_STATES. True if the record is a
 * sample that settles some time. */
bool unseen_kernel_feed(struct unseen_kernel *unseen, const struct record *record,
                        struct unseen_share *ret);
/* After the last record: gives the gaps that no sample ended, one a call until it returns false.
 * `*last` says when and where each thread last ran. */
bool unseen_kernel_finish(struct unseen_kernel *unseen, struct record *last,
                          struct unseen_share *ret);
