/* Thread states as the user asked for them: narrowed by the filter, cut to its time, and without
 * the intervals that no record vouches for. */
#pragma once
#include "analysis/query/run.h"
#include "analysis/sched/thread_states.h"

struct schedule {
    const struct run *run;
    struct thread_states *states;
    bool *switched; /* by thread id: some switch or sighting of the run names it */
    bool has_mutex; /* a thread was seen waiting for one; only after schedule_init */
};

/* The run's first makes a pass over it. Deinit `schedule`, also after a failure. */
MUST_CHECK struct error *schedule_init(struct schedule *schedule, struct run *run);
void schedule_deinit(struct schedule *schedule);

/* Instead of schedule_init, for a caller that makes a first pass anyway: begin, and then survey
 * each record of an unfiltered scan that has these kinds. */
#define SCHEDULE_SURVEY_KINDS (KINDS_SWITCH | KIND(RECORD_BLOCKED))
void schedule_begin(struct schedule *schedule, struct run *run);

static inline void schedule_survey(struct schedule *schedule, const struct record *record) {
    if (KIND(record->kind) & SCHEDULE_SURVEY_KINDS)
        schedule->switched[record->thread] = true;
}

/* These work as thread_states_feed and thread_states_finish do, on an unfiltered scan. */
bool schedule_feed(struct schedule *schedule, const struct record *record,
                   struct thread_interval *ret);
bool schedule_finish(struct schedule *schedule, struct thread_interval *ret);

/* For a caller that makes its own intervals. False if nothing of it is wanted. */
bool schedule_narrow(const struct schedule *schedule, struct thread_interval *interval);

/* A word for why a thread is off its CPU. */
const char *thread_state_name(enum thread_state state);
