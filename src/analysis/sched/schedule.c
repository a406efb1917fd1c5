#include "analysis/sched/schedule.h"

#include "analysis/query/scan.h"

void schedule_begin(struct schedule *schedule, struct run *run) {
    *schedule = (struct schedule){.run = run,
                                  .states = thread_states_create(run->dict),
                                  .switched = xcalloc(run->dict->threads.count, sizeof(bool))};
}

static void forget_survey(void *memo) {
    schedule_deinit(memo);
    free(memo);
}

static struct error *survey_of(struct run *run, const struct schedule **ret) {
    if ((*ret = run_recall(run, forget_survey, 0)))
        return NULL;
    struct schedule *survey = xcalloc(1, sizeof *survey);
    *ret = survey;
    survey->switched = xcalloc(run->dict->threads.count, sizeof(bool));
    struct scan scan = scan_begin(run, SCHEDULE_SURVEY_KINDS, SCAN_UNFILTERED);
    scan_each (record, &scan) {
        schedule_survey(survey, record);
        survey->has_mutex |=
            record->kind == RECORD_BLOCKED &&
            scan.batch->values.at[record->first_value + BLOCKED_AWAITED] == AWAITS_MUTEX;
    }
    return run_remember(run, (struct memo){forget_survey, 0, survey, true}, scan_end(&scan));
}

struct error *schedule_init(struct schedule *schedule, struct run *run) {
    schedule_begin(schedule, run);
    const struct schedule *survey;
    TRY(survey_of(run, &survey));
    memcpy(schedule->switched, survey->switched, run->dict->threads.count * sizeof(bool));
    schedule->has_mutex = survey->has_mutex;
    return NULL;
}

void schedule_deinit(struct schedule *schedule) {
    thread_states_destroy(schedule->states);
    free(schedule->switched);
}

/* An interval that lacks one of its ends holds only if no switch can have gone unrecorded. A thread
 * that never switched and was never seen asleep may be an outsider, known only from a wake-up. */
static bool is_vouched_for(const struct schedule *schedule,
                           const struct thread_interval *interval) {
    const struct dict *dict = schedule->run->dict;
    uint32_t flags = dict->origins.at[dict_thread_process(dict, interval->thread)->origin].flags;
    if (interval->cut && !(flags & (ORIGIN_SWITCHES | ORIGIN_CPU_SWITCHES)))
        return false;
    return schedule->switched[interval->thread] || interval->activity == ACTIVITY_RUNNING;
}

bool schedule_narrow(const struct schedule *schedule, struct thread_interval *interval) {
    const struct run *run = schedule->run;
    if (run->filter->has_time) {
        interval->start_ns = MAX(interval->start_ns, run->start_ns);
        interval->end_ns = MIN(interval->end_ns, run->end_ns);
    }
    return interval->start_ns < interval->end_ns && run->thread_chosen[interval->thread] &&
           (!run->comm_chosen || run->comm_chosen[interval->comm]) &&
           filter_in_ranges(&run->filter->cpus, interval->cpu) &&
           is_vouched_for(schedule, interval);
}

bool schedule_feed(struct schedule *schedule, const struct record *record,
                   struct thread_interval *ret) {
    return thread_states_feed(schedule->states, record, ret) && schedule_narrow(schedule, ret);
}

bool schedule_finish(struct schedule *schedule, struct thread_interval *ret) {
    while (thread_states_finish(schedule->states, ret))
        if (schedule_narrow(schedule, ret))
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
