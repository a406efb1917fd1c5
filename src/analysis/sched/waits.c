#include "analysis/sched/waits.h"

#include "analysis/query/scan.h"
#include "analysis/sched/schedule.h"
#include "model/origins.h"

struct gathering {
    struct waits *waits;
    struct schedule schedule;
    struct sleeps *sleeps;
};

static void gathering_deinit(struct gathering *gathering) {
    schedule_deinit(&gathering->schedule);
    sleeps_destroy(gathering->sleeps);
}

static void add_interval(struct gathering *gathering, struct thread_interval *interval,
                         string_id waker) {
    struct waits *waits = gathering->waits;
    deadlocks_follow(&waits->deadlocks, gathering->schedule.run->dict, interval);
    if (!schedule_narrow(&gathering->schedule, interval))
        return;
    uint64_t ns = interval->end_ns - interval->start_ns;
    if (interval->activity == ACTIVITY_RUNNING) {
        waits->running_ns.at[interval->thread] += ns;
        return;
    }
    if (interval->activity == ACTIVITY_UNKNOWN) {
        waits->unknown_ns += ns;
        return;
    }
    if (!run_keeps_stack(gathering->schedule.run, interval->stack))
        return;
    struct wait_key key = {
        .thread = interval->thread,
        .comm = interval->comm,
        .state = interval->activity == ACTIVITY_RUNNABLE ? STATE_RUNNABLE : interval->state,
        .stack = interval->stack,
        .waker = waker,
        .cause = *sleeps_cause(gathering->sleeps),
    };
    struct wait *wait = map_put(&waits->entries, key);
    latency_add(&wait->durations, ns);
    wait->estimated_ns += sleeps_is_estimate(gathering->sleeps) ? ns : 0;
    waits->total_ns += ns;
}

static struct error *collect(struct run *run, struct waits *ret) {
    AUTO(gathering_deinit) struct gathering gathering = {ret, .sleeps = sleeps_create(run->dict)};
    TRY(schedule_init(&gathering.schedule, run));
    vec_extend(&ret->running_ns, run->dict->threads.count);
    ret->has_switches = origins_any_has(run->dict, ORIGIN_SWITCHES);
    bool wants_samples = gathering.schedule.has_mutex; /* only to say what its owner did */
    struct scan scan =
        scan_begin(run, KINDS_SLEEPS | (wants_samples ? KIND(RECORD_SAMPLE) : 0), SCAN_UNFILTERED);
    struct thread_interval interval;
    scan_each (record, &scan) {
        if (record->kind == RECORD_SAMPLE &&
            run->dict->events.at[record->event].flags & (EVENT_WALL | EVENT_BYTES))
            continue;
        ret->has_switches |= KIND(record->kind) & KINDS_SWITCH;
        if (sleeps_feed(gathering.sleeps, scan.batch, record, &interval))
            add_interval(&gathering, &interval, record->kind == RECORD_WAKEUP ? record->comm : 0);
        if (record->kind == RECORD_BLOCKED) {
            ret->has_sightings = true;
            deadlocks_look(&ret->deadlocks, run->dict, gathering.sleeps, record->thread);
        }
    }
    while (sleeps_finish(gathering.sleeps, &interval))
        add_interval(&gathering, &interval, 0);
    return scan_end(&scan);
}

static void destroy(void *memo) {
    struct waits *waits = memo;
    vec_each (wait, &waits->entries)
        latency_deinit(&wait->durations);
    map_free(&waits->entries);
    vec_free(&waits->running_ns);
    deadlocks_deinit(&waits->deadlocks);
    free(waits);
}

struct error *waits_of(struct run *run, const struct waits **ret) {
    if ((*ret = run_recall(run, destroy, 0)))
        return NULL;
    struct waits *waits = xcalloc(1, sizeof *waits);
    *ret = waits;
    return run_remember(run, (struct memo){destroy, 0, waits}, collect(run, waits));
}
