#include "analysis/schedule.h"

void schedule_init(struct schedule *schedule, const struct scan *scan) {
    const struct dict *dict = scan->run->dict;
    *schedule = (struct schedule){.scan = scan,
                                  .states = thread_states_create(dict),
                                  .switched = xcalloc(dict->threads.count, sizeof(bool))};
}

void schedule_deinit(struct schedule *schedule) {
    thread_states_destroy(schedule->states);
    free(schedule->switched);
}

/* An interval that lacks one of its ends holds only if no switch can have gone unrecorded. A thread
 * that never switched may be an outsider, known only for having woken another. */
static bool is_vouched_for(const struct schedule *schedule,
                           const struct thread_interval *interval) {
    const struct dict *dict = schedule->scan->run->dict;
    uint32_t flags = dict->origins.at[dict_thread_process(dict, interval->thread)->origin].flags;
    if (interval->cut && !(flags & (ORIGIN_SWITCHES | ORIGIN_CPU_SWITCHES)))
        return false;
    return schedule->switched[interval->thread] || interval->woken ||
           interval->activity == ACTIVITY_RUNNING;
}

static bool narrow(const struct schedule *schedule, struct thread_interval *interval) {
    const struct run *run = schedule->scan->run;
    interval->start_ns = MAX(interval->start_ns, schedule->scan->from_ns);
    interval->end_ns = MIN(interval->end_ns, schedule->scan->to_ns);
    return interval->start_ns < interval->end_ns && run->thread_chosen[interval->thread] &&
           (!run->comm_chosen || run->comm_chosen[interval->comm]) &&
           filter_in_ranges(&run->filter->cpus, interval->cpu) &&
           is_vouched_for(schedule, interval);
}

bool schedule_feed(struct schedule *schedule, const struct record *record,
                   struct thread_interval *ret) {
    if (KIND(record->kind) & KINDS_SWITCH)
        schedule->switched[record->thread] = true;
    return thread_states_feed(schedule->states, record, ret) && narrow(schedule, ret);
}

bool schedule_finish(struct schedule *schedule, struct thread_interval *ret) {
    while (thread_states_finish(schedule->states, ret))
        if (narrow(schedule, ret))
            return true;
    return false;
}

const char *thread_state_name(enum thread_state state) {
    static const char *const names[] = {
        [STATE_SLEEPING] = "sleeping",
        [STATE_RUNNABLE] = "runnable",
        [STATE_UNINTERRUPTIBLE] = "uninterruptible",
        [STATE_STOPPED] = "stopped",
        [STATE_EXITED] = "exited",
    };
    return names[state];
}
