/* Each thread's time on a CPU, in seconds whatever event was sampled, and one pass that hands out
 * that time by stack. A clock's weights are time already. Another event's weights only divide a
 * thread's time, which then comes from the best source at hand. */
#pragma once
#include "analysis/categories/owners.h"

#define NO_EVENT UINT32_MAX

enum time_basis {
    TIME_UNKNOWN, /* seconds are NaN */
    TIME_CLOCK,
    TIME_SWITCHES,
    TIME_FREQUENCY, /* samples divided by the sampling rate */
    TIME_COUNTER,   /* the run's CPU time, divided by weight */
    TIME_CPU_SPEED, /* cycles divided by the nominal clock rate */
    TIME_KEPT,      /* by a summary, from one of those */
};

struct time_share {
    struct time_share_key {
        thread_id thread;
        stack_id stack;     /* a stand-in. Unseen time has that of a sample near it, or 0 */
        uint32_t is_unseen; /* see unseen_kernel.h */
    } key;
    struct tally tally; /* unseen time has a weight and no samples */
};

typedef MAP(struct time_share) time_shares;

struct thread_time {
    struct tally tally;
    uint64_t unseen_ns; /* part of the weight */
    double seconds;     /* of a pool: the mean of its members */
};

struct cpu_time {
    event_id event;
    enum time_basis basis;
    struct thread_time *threads; /* by thread id */
    struct tally total;
    uint64_t unseen_ns, unplaced_ns; /* the second is the part that no stack stands for */
};

/* Whether the event is a clock or counts cycles. */
bool cpu_time_is_measured_by(const struct dict *dict, event_id event);
/* The chosen event that best stands for time: the first clock or cycles, else the first of all.
 * NO_EVENT if the run has none. */
event_id cpu_time_event(const struct run *run);

/* Also sums `ret` by the stacks' `stand_ins`. `owners` may be NULL: then no unseen time has a
 * stack. Deinitialise also on failure. */
MUST_CHECK struct error *cpu_time_init(struct cpu_time *time, struct run *run,
                                       const struct owner *owners, const stack_id *stand_ins,
                                       time_shares *ret);
void cpu_time_deinit(struct cpu_time *time);

/* Notes where the seconds come from and what was estimated. `label` may be NULL. */
void cpu_time_describe(const struct cpu_time *time, const struct run *run, const char *label,
                       struct report *report);

/* The seconds that a part of a thread's weight stands for. */
static inline double cpu_time_seconds(const struct cpu_time *time, thread_id thread,
                                      uint64_t weight) {
    const struct thread_time *own = &time->threads[thread];
    return weight ? own->seconds * (double)weight / (double)own->tally.weight : 0;
}
