#include "analysis/sched/waits.h"

#include "analysis/query/scan.h"
#include "analysis/sched/schedule.h"

static void add_interval(struct waits *waits, const struct thread_interval *interval,
                         string_id waker) {
    uint64_t ns = interval->end_ns - interval->start_ns;
    if (interval->activity == ACTIVITY_UNKNOWN)
        waits->unknown_ns += ns;
    if (interval->activity != ACTIVITY_SLEEPING && interval->activity != ACTIVITY_RUNNABLE)
        return;
    struct wait_key key = {
        .thread = interval->thread,
        .comm = interval->comm,
        .state = interval->activity == ACTIVITY_RUNNABLE ? STATE_RUNNABLE : interval->state,
        .stack = interval->stack,
        .waker = waker,
    };
    latency_add(&map_put(&waits->entries, key)->durations, ns);
    waits->total_ns += ns;
}

struct error *waits_collect(struct run *run, struct waits *ret) {
    AUTO(schedule_deinit) struct schedule schedule;
    TRY(schedule_init(&schedule, run));
    struct scan scan = scan_begin(run, KINDS_THREAD_STATES, SCAN_UNFILTERED);
    struct thread_interval interval;
    scan_each (record, &scan) {
        ret->has_switches |= KIND(record->kind) & KINDS_SWITCH;
        if (schedule_feed(&schedule, record, &interval))
            add_interval(ret, &interval, record->kind == RECORD_WAKEUP ? record->comm : 0);
    }
    while (schedule_finish(&schedule, &interval))
        add_interval(ret, &interval, 0);
    return scan_end(&scan);
}

void waits_deinit(struct waits *waits) {
    vec_each (wait, &waits->entries)
        latency_deinit(&wait->durations);
    map_free(&waits->entries);
}
