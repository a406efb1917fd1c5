#include "analysis/sched/thread_activity.h"

#include "analysis/query/scan.h"
#include "analysis/sched/switch_cost.h"

struct gathering {
    const struct run *run;
    struct run_activity *activity;
    uint32_t *last_cpus;        /* by thread id: one more than the CPU, or 0 */
    struct switch_tally *turns; /* by thread id */
};

static bool is_wanted(const struct run *run, const struct thread_interval *interval) {
    return run->thread_chosen[interval->thread] &&
           (!run->comm_chosen || run->comm_chosen[interval->comm]) &&
           filter_in_ranges(&run->filter->cpus, interval->cpu);
}

static void add_interval(struct gathering *gathering, const struct thread_interval *interval) {
    const struct run *run = gathering->run;
    bool on_cpu = interval->activity == ACTIVITY_RUNNING && interval->cpu != NO_CPU;
    uint32_t *last_cpu = &gathering->last_cpus[interval->thread];
    bool moved = on_cpu && *last_cpu && *last_cpu != interval->cpu + 1;
    if (on_cpu)
        *last_cpu = interval->cpu + 1;
    if (interval->activity == ACTIVITY_RUNNING) {
        gathering->turns[interval->thread].seen_ns += interval->end_ns - interval->start_ns;
        gathering->turns[interval->thread].switches++;
    }
    uint64_t start_ns = MAX(interval->start_ns, run->start_ns);
    uint64_t end_ns = MIN(interval->end_ns, run->end_ns);
    if (start_ns >= end_ns || !is_wanted(run, interval))
        return;
    struct thread_activity *thread = &gathering->activity->threads[interval->thread];
    thread->ns[interval->activity] += end_ns - start_ns;
    thread->migrations += moved;
    if (on_cpu)
        map_put(&gathering->activity->cpus, interval->thread, interval->cpu)->ns +=
            end_ns - start_ns;
}

static void count_record(struct run_activity *activity, struct scan *scan,
                         const struct record *record) {
    activity->has_wakeups |= record->kind == RECORD_WAKEUP;
    if (record->kind != RECORD_SWITCH_OUT)
        return;
    activity->has_switches = true;
    if (record->state == STATE_RUNNABLE)
        activity->threads[record->thread].preemptions += scan_wants(scan, record);
    else if (record->state != STATE_EXITED)
        activity->threads[record->thread].sleeps += scan_wants(scan, record);
}

/* A thread that never left its CPU is known only by its samples. */
static struct error *find_running(struct run *run, struct thread_states *states) {
    struct scan scan = scan_begin(run, KIND(RECORD_SAMPLE), SCAN_FOLD | SCAN_UNFILTERED);
    scan_each (sample, &scan)
        thread_states_saw_running(states, sample->thread);
    return scan_end(&scan);
}

static bool has_silent_thread(const struct gathering *gathering) {
    for (thread_id thread = 1; thread < gathering->run->dict->threads.count; thread++)
        if (!gathering->activity->threads[thread].ns[ACTIVITY_RUNNING])
            return true;
    return false;
}

static void move_to_running(struct thread_activity *thread, enum activity from, uint64_t ns) {
    ns = MIN(ns, thread->ns[from]);
    thread->ns[from] -= ns;
    thread->ns[ACTIVITY_RUNNING] += ns;
    thread->switching_ns += ns;
}

static void charge_switches(const struct gathering *gathering) {
    const struct dict *dict = gathering->run->dict;
    AUTO_FREE uint64_t *costs_ns = switch_costs_ns(dict, gathering->turns);
    for (thread_id id = 0; id < dict->threads.count; id++) {
        struct thread_activity *thread = &gathering->activity->threads[id];
        move_to_running(thread, ACTIVITY_RUNNABLE, thread->preemptions * costs_ns[id]);
        move_to_running(thread, ACTIVITY_SLEEPING, thread->sleeps * costs_ns[id]);
    }
}

static struct error *gather(struct run *run, struct run_activity *activity,
                            struct thread_states *states) {
    AUTO_FREE uint32_t *last_cpus = xcalloc(run->dict->threads.count, sizeof *last_cpus);
    AUTO_FREE struct switch_tally *turns = xcalloc(run->dict->threads.count, sizeof *turns);
    struct gathering gathering = {run, activity, last_cpus, turns};
    struct thread_interval interval;
    struct scan scan = scan_begin(run, KINDS_THREAD_STATES, SCAN_UNFILTERED);
    scan_each (record, &scan) {
        count_record(activity, &scan, record);
        if (thread_states_feed(states, record, &interval))
            add_interval(&gathering, &interval);
    }
    TRY(scan_end(&scan));
    vec_each (origin, &run->dict->origins)
        activity->has_switches |= (origin->flags & ORIGIN_SWITCHES) != 0;
    if (activity->has_switches && has_silent_thread(&gathering))
        TRY(find_running(run, states));
    while (thread_states_finish(states, &interval))
        add_interval(&gathering, &interval);
    charge_switches(&gathering);
    return NULL;
}

static void destroy(void *memo) {
    struct run_activity *activity = memo;
    free(activity->threads);
    map_free(&activity->cpus);
    free(activity);
}

struct error *run_activity_of(struct run *run, const struct run_activity **ret) {
    if ((*ret = run_recall(run, destroy, 0)))
        return NULL;
    struct run_activity *activity = xcalloc(1, sizeof *activity);
    *ret = activity;
    activity->threads = xcalloc(run->dict->threads.count, sizeof *activity->threads);
    struct thread_states *states = thread_states_create(run->dict);
    struct error *error = gather(run, activity, states);
    thread_states_destroy(states);
    vec_each (use, &activity->cpus) {
        struct thread_activity *thread = &activity->threads[use->key.thread];
        thread->cpus_used++;
        if (use->ns > thread->home_ns) {
            thread->home_ns = use->ns;
            thread->home_cpu = use->key.cpu;
        }
    }
    return run_remember(run, (struct memo){destroy, 0, activity}, error);
}
