/* Thread states, with where each sleep was spent and what it was for. Feed it an unfiltered scan
 * for KINDS_SLEEPS, as with thread_states.h.
 *
 * A sleep during which the recorder saw the thread has that sighting. Brief or very many sleeps are
 * only sampled: an unseen one takes the thread's latest sighting in a sleep of about its length,
 * and if it can, one that came after a like sleep and a like turn on a CPU. A sighting stands for a
 * few sampling periods at most; beyond that the cause is unknown. */
#pragma once
#include "analysis/sched/thread_states.h"

#define KINDS_SLEEPS (KINDS_THREAD_STATES | KIND(RECORD_BLOCKED))

/* All zeroes is unknown. */
struct cause {
    stack_id stack;
    string_id call, object; /* the system call; the path, peer or lock */
    enum awaited awaited;
    thread_id holder;      /* the mutex's owner, the joined thread or the child */
    stack_id holder_stack; /* where a mutex's owner was meanwhile */
};

/* A sleep that is going on, and has been seen. */
struct sighted_sleep {
    struct cause cause;
    uint64_t start_ns, seen_ns; /* the start is 0 if it is before the recording */
    bool has_timeout;
};

struct sleeps;

/* Borrows `dict`, and adds the names of calls and objects to its strings. */
struct sleeps *sleeps_create(struct dict *dict);
/* Accepts NULL. */
void sleeps_destroy(struct sleeps *sleeps);

/* Like thread_states_feed and thread_states_finish. A sleep's `stack` is that of its cause. Samples
 * may be fed too: they show what a mutex's owner did while it ran. */
bool sleeps_feed(struct sleeps *sleeps, const struct batch *batch, const struct record *record,
                 struct thread_interval *ret);
bool sleeps_finish(struct sleeps *sleeps, struct thread_interval *ret);

/* Of the interval that was given last. */
const struct cause *sleeps_cause(const struct sleeps *sleeps);
/* Whether that is another sleep's, which stands in for it. */
bool sleeps_is_estimate(const struct sleeps *sleeps);

/* NULL unless the thread is in such a sleep now. */
const struct sighted_sleep *sleeps_current(const struct sleeps *sleeps, thread_id thread);
const struct thread_states *sleeps_states(const struct sleeps *sleeps);
