#include "analysis/parallel/phase.h"

#include <math.h>

#include "analysis/query/scan.h"

/* Of the imbalance, the part below which the same members cannot be called the slow ones. */
#define STEADY_SHARE 0.5
#define LEAST_UNSEEN_PERCENT 0.5

void phase_list_free(phase_list *phases) {
    vec_each (phase, phases)
        vec_free(&phase->slow);
    vec_free(phases);
}

/* The kernel's unsampled time is unevenly shared between work and waiting. */
static struct error *spread_unseen(struct phase_samples *samples) {
    const struct breakdown *breakdown = samples->breakdown;
    size_t count = samples->run->dict->threads.count;
    AUTO_FREE uint64_t *work = xcalloc(count, sizeof *work);
    AUTO_FREE uint64_t *wait = xcalloc(count, sizeof *wait);
    struct scan scan = scan_begin(samples->run, KIND(RECORD_SAMPLE), SCAN_FOLD);
    scan_each (sample, &scan)
        if (sample->event == breakdown->time.event)
            (phase_is_wait(samples, sample->stack) ? wait : work)[sample->thread] += sample->weight;
    vec_each (row, &breakdown->rows) {
        if (row->level != LEVEL_THREAD)
            continue;
        samples->work_scales[row->thread] = row->work_seconds / (double)MAX(work[row->thread], 1);
        samples->wait_scales[row->thread] =
            MAX(row->seconds - row->work_seconds, 0) / (double)MAX(wait[row->thread], 1);
    }
    return scan_end(&scan);
}

struct error *phase_samples_init(struct phase_samples *samples, struct run *run,
                                 const struct breakdown *breakdown) {
    size_t count = run->dict->threads.count;
    *samples = (struct phase_samples){run, breakdown, xcalloc(count, sizeof(double)),
                                      xcalloc(count, sizeof(double))};
    const struct cpu_time *time = &breakdown->time;
    double seconds = 0;
    vec_each (row, &breakdown->rows) {
        if (row->level != LEVEL_THREAD)
            continue;
        seconds += row->seconds;
        samples->work_scales[row->thread] = samples->wait_scales[row->thread] =
            cpu_time_seconds(time, row->thread, 1);
    }
    samples->period_seconds = seconds / (double)MAX(time->total.samples, 1);
    return percent_of(time->unseen_ns, time->total.weight) > LEAST_UNSEEN_PERCENT
               ? spread_unseen(samples)
               : NULL;
}

void phase_samples_deinit(struct phase_samples *samples) {
    free(samples->work_scales);
    free(samples->wait_scales);
}

double phase_noise_of_most(size_t members) {
    return sqrt(2 * log((double)MAX(members, 1)));
}

void phase_measure(struct phase *phase, const member_works *works, double turns_seconds,
                   const struct phase_samples *samples) {
    double whole_seconds = samples->breakdown->rows.at->seconds;
    double period_seconds = samples->period_seconds;
    double sum = 0, most = 0;
    vec_each (work, works) {
        sum += work->seconds;
        most = MAX(most, work->seconds);
    }
    /* Samples are evenly spaced, so the count of a phase that fills the run has little noise. */
    double sigma =
        sqrt(most * period_seconds * MAX(1 - most / whole_seconds, 0)) + period_seconds / 2;
    double least_slow = most - (2 * phase_noise_of_most(phase->members) + 0.5) * sigma;
    double slow_sum = 0;
    vec_each (work, works) {
        if (work->seconds < least_slow)
            continue;
        slow_sum += work->seconds;
        vec_push(&phase->slow, work->thread);
    }
    phase->work_seconds = sum / MAX(phase->members, 1);
    double steady_seconds = least_slow > 0 && phase->slow.count
                                ? MAX(slow_sum / (double)phase->slow.count - phase->work_seconds, 0)
                                : 0;
    phase->critical_seconds = phase->work_seconds + MAX(steady_seconds, turns_seconds);
    phase->takes_turns = steady_seconds < STEADY_SHARE * turns_seconds;
    if (phase->takes_turns || !steady_seconds)
        vec_free(&phase->slow);
}
