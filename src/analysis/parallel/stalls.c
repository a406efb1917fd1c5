#include "analysis/parallel/stalls.h"

#include "analysis/query/scan.h"
#include "analysis/sched/schedule.h"
#include "base/clock.h"
#include "model/origins.h"

enum {
    BINS = 4096,
};

struct sleeper {
    bool is_inside;
    uint64_t bin, bin_ns; /* its latest, and how long it slept there */
};

/* Sleeps are united by taking the longest sleeper of each bin of time. */
struct union_of_sleeps {
    uint64_t start_ns, width_ns;
    uint64_t most_ns[BINS];
};

static void add_sleep(struct union_of_sleeps *sleeps, struct sleeper *sleeper,
                      const struct thread_interval *interval) {
    for (uint64_t at_ns = MAX(interval->start_ns, sleeps->start_ns); at_ns < interval->end_ns;) {
        uint64_t bin = (at_ns - sleeps->start_ns) / sleeps->width_ns;
        if (bin >= BINS)
            return;
        uint64_t ns = MIN(interval->end_ns - at_ns,
                          sleeps->width_ns - (at_ns - sleeps->start_ns) % sleeps->width_ns);
        sleeper->bin_ns = (sleeper->bin == bin ? sleeper->bin_ns : 0) + ns;
        sleeper->bin = bin;
        sleeps->most_ns[bin] = MAX(sleeps->most_ns[bin], sleeper->bin_ns);
        at_ns += ns;
    }
}

static void add_interval(struct stall *stall, const struct thread_interval *interval) {
    double seconds = clock_seconds(interval->end_ns - interval->start_ns);
    if (interval->activity == ACTIVITY_RUNNING)
        stall->running_seconds += seconds;
    else if (interval->activity == ACTIVITY_RUNNABLE)
        stall->runnable_seconds += seconds;
    else if (interval->activity == ACTIVITY_SLEEPING)
        stall->sleeping_seconds += seconds;
}

struct error *stalls_init(struct stalls *stalls, const struct phase_samples *samples,
                          const bool *is_lead, const bool *is_outside) {
    struct run *run = samples->run;
    *stalls = (struct stalls){xcalloc(run->dict->threads.count, sizeof *stalls->threads)};
    if (!origins_any_has(run->dict, ORIGIN_SWITCHES))
        return NULL;
    AUTO_FREE struct sleeper *sleepers = xcalloc(run->dict->threads.count, sizeof *sleepers);
    AUTO_FREE struct union_of_sleeps *sleeps = xcalloc(1, sizeof *sleeps);
    sleeps->start_ns = run->start_ns;
    sleeps->width_ns = (run->end_ns - run->start_ns) / BINS + 1;
    AUTO(schedule_deinit) struct schedule schedule;
    TRY(schedule_init(&schedule, run));
    struct scan scan = scan_begin(run, KIND(RECORD_SAMPLE) | KINDS_THREAD_STATES, SCAN_UNFILTERED);
    scan_each (record, &scan) {
        struct thread_interval interval;
        if (record->kind == RECORD_SAMPLE) {
            if (record->event == samples->breakdown->time.event)
                sleepers[record->thread].is_inside = !is_outside[record->stack];
        } else if (schedule_feed(&schedule, record, &interval) &&
                   sleepers[interval.thread].is_inside) {
            add_interval(&stalls->threads[interval.thread], &interval);
            if (interval.activity == ACTIVITY_SLEEPING && is_lead[interval.thread])
                add_sleep(sleeps, &sleepers[interval.thread], &interval);
        }
    }
    for (size_t bin = 0; bin < BINS; bin++)
        stalls->any_sleep_seconds += clock_seconds(sleeps->most_ns[bin]);
    return scan_end(&scan);
}

void stalls_deinit(struct stalls *stalls) {
    free(stalls->threads);
}
