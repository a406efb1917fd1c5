/* What the two kinds of phase share. A phase is work that a team does between two synchronisations:
 * the threads of a process in an OpenMP region, or the ranks before an MPI call. It lasts as long
 * as its slowest member works. Times are CPU times, so they hold whether waiting threads spin or
 * sleep, and whoever else uses the machine. */
#pragma once
#include "analysis/categories/breakdown.h"

struct phase {
    stack_id site;  /* the call that opens the region or ends the MPI phase; 0 if not known */
    symbol_id body; /* of a region: the function that the compiler made of it, if it was seen */
    char call[48];  /* of an MPI phase: the function that is called, if it was named */
    bool is_region;
    bool has_call_line; /* of a region. GCC gives the call that opens it some earlier line */
    bool is_nested;     /* in another region, whose figures include it */
    uint32_t members;
    bool are_members_assumed; /* it is the size of the pool, as only one thread was seen */
    double work_seconds;      /* the mean of the members */
    double critical_seconds;  /* the slowest one's work, each time that the phase ran */
    double runtime_seconds;   /* the runtime's own cost */
    bool takes_turns;         /* different members are slow at different times */
    u32_list slow;            /* else a thread of each slow member, if it is uneven */
    symbol_id function;       /* that has most of their extra work */
};

typedef VEC(struct phase) phase_list;

void phase_list_free(phase_list *phases);

static inline double phase_imbalance_seconds(const struct phase *phase) {
    return phase->critical_seconds - phase->work_seconds;
}

static inline double phase_seconds(const struct phase *phase) {
    return phase->critical_seconds + phase->runtime_seconds;
}

/* A run's samples as seconds. The time in the kernel that gave no samples is spread over them. */
struct phase_samples {
    struct run *run;
    const struct breakdown *breakdown;
    double *work_scales, *wait_scales; /* by thread id: the seconds of a unit of weight */
    double period_seconds;             /* that one sample stands for */
    bool is_crowded;                   /* workers often wait for a CPU; the caller sets it */
};

/* Deinitialise also on failure. */
MUST_CHECK struct error *phase_samples_init(struct phase_samples *samples, struct run *run,
                                            const struct breakdown *breakdown);
void phase_samples_deinit(struct phase_samples *samples);

static inline bool phase_is_wait(const struct phase_samples *samples, stack_id stack) {
    return category_is_runtime(samples->breakdown->owners[stack].category);
}

/* 0 for a sample of another event. */
static inline double phase_sample_seconds(const struct phase_samples *samples,
                                          const struct record *sample) {
    const double *scales =
        phase_is_wait(samples, sample->stack) ? samples->wait_scales : samples->work_scales;
    return sample->event == samples->breakdown->time.event
               ? scales[sample->thread] * (double)sample->weight
               : 0;
}

/* How many standard deviations the largest of so many noisy figures lies above their truth. */
double phase_noise_of_most(size_t members);

struct member_work {
    thread_id thread;
    double seconds;
};

typedef VEC(struct member_work) member_works;

/* Fills in a phase's times and slow members from the work of those that have any. `members` must be
 * set. Members that sampling noise cannot tell from the slowest count as one, by their mean.
 * `turns_seconds` is the imbalance that finer parts of the phase show.
 */
void phase_measure(struct phase *phase, const member_works *works, double turns_seconds,
                   const struct phase_samples *samples);
