/* Turns switch records into each thread's intervals of running, waiting for a CPU and sleeping.
 * Feed it the records of an unfiltered scan for KINDS_THREAD_STATES, then drain it with
 * thread_states_finish. A thread's intervals come in order and do not overlap. The idle task has
 * none. Intervals are not narrowed by the user's filter.
 *
 * A thread is known to be runnable after a preemption or a yield, before its first run, and after a
 * wake-up record. Without wake-up records, the delay from waking to running is part of the sleep.
 */
#pragma once
#include "model/dict.h"
#include "model/record.h"

/* Samples and hits may be fed too, unfolded: they show that a thread which never switched ran. */
#define KINDS_THREAD_STATES (KINDS_SWITCH | KIND(RECORD_WAKEUP) | KIND(RECORD_LOSS))

enum activity {
    ACTIVITY_RUNNING,
    ACTIVITY_RUNNABLE,
    ACTIVITY_SLEEPING,
    ACTIVITY_UNKNOWN, /* records are missing */
    ACTIVITY_COUNT,
};

struct thread_interval {
    uint64_t start_ns, end_ns;
    thread_id thread;
    string_id comm;
    enum activity activity;
    enum thread_state state; /* off the CPU: why the thread left it */
    uint32_t cpu;            /* where it runs or last ran; NO_CPU if not known */
    stack_id stack;          /* off the CPU: where it left, if a stack was taken */
    /* Set in a sleep that a wake-up record ended, and in the wait for a CPU that follows. */
    bool woken;
    thread_id waker;
    stack_id waker_stack;
    bool cut; /* began before the recording, or no record ended it */
};

struct thread_states;

/* Borrows `dict`. */
struct thread_states *thread_states_create(const struct dict *dict);
/* Accepts NULL. */
void thread_states_destroy(struct thread_states *states);

/* True if the record ended an interval. Takes any kind of record. */
bool thread_states_feed(struct thread_states *states, const struct record *record,
                        struct thread_interval *ret);
/* After the last record: gives the intervals still open, ended at the thread's exit or the
 * recording's end, one a call until it returns false. In an origin with ORIGIN_SWITCHES, a thread
 * that no record named has one interval: running if `thread_states_saw_running`, else sleeping. */
bool thread_states_finish(struct thread_states *states, struct thread_interval *ret);

/* Says that a thread was on a CPU at some time, for callers that do not feed samples. */
void thread_states_saw_running(struct thread_states *states, thread_id thread);
/* How long the thread has been on its CPU at `now_ns`; 0 if it is not known to be running. */
uint64_t thread_states_running_ns(const struct thread_states *states, thread_id thread,
                                  uint64_t now_ns);
