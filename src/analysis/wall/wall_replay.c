#include "analysis/wall/wall_replay.h"

#include "analysis/categories/cpu_time.h"
#include "analysis/sched/switch_cost.h"
#include "analysis/sched/wait_text.h"
#include "base/clock.h"

enum {
    PERIODS_PER_SAMPLE = 4, /* at most: more time than that since the last one was not sampled */
};

struct account {
    uint64_t ran_ns, paid_ns; /* on a CPU: in finished intervals; given out */
    uint64_t runnable_ns;     /* not yet given out */
    uint64_t handover_ns;     /* likewise, after brief turns */
    bool was_brief;           /* its last turn */
    uint64_t last_ns;         /* when it last ran */
    bool is_recorded;         /* else it may be an outsider, known only from a wake-up */
};

struct wall_replay {
    struct unseen_listener gaps;
    const struct dict *dict;
    const u32_list *runnable;
    struct wall_listener *listener;
    struct sleeps *sleeps;
    struct unseen_kernel *unseen; /* NULL unless the clock missed the kernel */
    event_id event;
    uint64_t sample_limit_ns;
    struct account *accounts; /* by thread id */
};

static uint64_t unpaid_ns(const struct wall_replay *replay, const struct record *at) {
    const struct account *account = &replay->accounts[at->thread];
    uint64_t ran_ns = account->ran_ns + thread_states_running_ns(sleeps_states(replay->sleeps),
                                                                 at->thread, at->time_ns);
    return ran_ns - MIN(ran_ns, account->paid_ns);
}

/* Gives out time on a CPU before `at`, with its share of the wait for one. */
static void pay(struct unseen_listener *gaps, const struct record *at, stack_id stack,
                uint64_t ns) {
    struct wall_replay *replay = (struct wall_replay *)gaps;
    struct account *account = &replay->accounts[at->thread];
    uint64_t owed_ns = ns ? unpaid_ns(replay, at) : 0;
    if (!owed_ns)
        return;
    ns = MIN(ns, owed_ns);
    uint64_t waited_ns = (uint64_t)((unsigned __int128)account->runnable_ns * ns / owed_ns);
    account->paid_ns += ns;
    account->runnable_ns -= waited_ns;
    ns += waited_ns;
    replay->listener->add(replay->listener,
                          &(struct wall_piece){at->thread, at->comm, stack, at->cpu,
                                               at->time_ns - MIN(ns, at->time_ns), ns});
}

static event_id time_event(const struct dict *dict) {
    for (event_id event = 0; event < dict->events.count; event++)
        if (cpu_time_is_measured_by(dict, event) && !(dict->events.at[event].flags & EVENT_WALL))
            return event;
    return NO_EVENT;
}

struct error *wall_replay_add_stacks(struct source *source, u32_list *ret) {
    struct dict *dict = source->dict;
    frame_id frame =
        dict_add_frame(dict, dict_add_symbol(dict, 0, "[runnable]", 0, 0, SYMBOL_NAMED), 0, 0);
    vec_extend(ret, dict->stacks.count);
    TRY(source->start(source, &(struct query){KIND(RECORD_BLOCKED), 0, UINT64_MAX}));
    for (const struct batch *batch;;) {
        TRY(source->next(source, &batch));
        if (!batch)
            return NULL;
        vec_each (record, &batch->records)
            if (record->kind == RECORD_BLOCKED && record->stack && !ret->at[record->stack])
                ret->at[record->stack] =
                    dict_add_stack(dict, wait_caller(dict, record->stack), frame);
    }
}

struct wall_replay *wall_replay_create(struct dict *dict, const struct owner *owners,
                                       const u32_list *runnable, struct wall_listener *listener) {
    struct wall_replay *replay = xmalloc(sizeof *replay);
    *replay =
        (struct wall_replay){.gaps = {pay},
                             .dict = dict,
                             .runnable = runnable,
                             .listener = listener,
                             .sleeps = sleeps_create(dict),
                             .event = time_event(dict),
                             .sample_limit_ns = UINT64_MAX,
                             .accounts = xcalloc(dict->threads.count, sizeof(struct account))};
    if (replay->event == NO_EVENT)
        return replay;
    const struct event *event = &dict->events.at[replay->event];
    if (event->frequency_hz)
        replay->sample_limit_ns = PERIODS_PER_SAMPLE * NS_PER_S / event->frequency_hz;
    if (event->flags & EVENT_KERNEL_DENIED && unseen_kernel_applies(dict, replay->event))
        replay->unseen =
            unseen_kernel_create(dict, replay->event, owners, replay->sleeps, &replay->gaps);
    return replay;
}

void wall_replay_destroy(struct wall_replay *replay) {
    if (!replay)
        return;
    unseen_kernel_destroy(replay->unseen);
    sleeps_destroy(replay->sleeps);
    free(replay->accounts);
    free(replay);
}

/* A thread that loses its CPU just after it got it has yielded, or woken another. Unlike the end of
 * a time slice, that belongs with what it is seen to do next. */
static void pay_handover(struct wall_replay *replay, thread_id thread, string_id comm,
                         stack_id stack, uint64_t end_ns) {
    uint64_t *ns = &replay->accounts[thread].handover_ns;
    if (*ns)
        replay->listener->add(
            replay->listener,
            &(struct wall_piece){thread, comm, stack, NO_CPU, end_ns - MIN(*ns, end_ns), *ns});
    *ns = 0;
}

static void add_interval(struct wall_replay *replay, const struct thread_interval *interval,
                         const struct record *record) {
    struct account *account = &replay->accounts[interval->thread];
    uint64_t ns = interval->end_ns - interval->start_ns;
    if (!account->is_recorded)
        return;
    if (interval->activity == ACTIVITY_RUNNING) {
        account->ran_ns += ns;
        account->last_ns = interval->end_ns;
        account->was_brief = ns < BRIEF_TURN_NS;
    } else if (interval->activity == ACTIVITY_RUNNABLE && !interval->stack) {
        *(account->was_brief ? &account->handover_ns : &account->runnable_ns) += ns;
    } else {
        stack_id stack = interval->activity == ACTIVITY_UNKNOWN ? 0 : interval->stack;
        if (account->handover_ns)
            pay_handover(replay, interval->thread, interval->comm, replay->runnable->at[stack],
                         interval->start_ns);
        replay->listener->add(replay->listener,
                              &(struct wall_piece){interval->thread, interval->comm, stack,
                                                   interval->cpu, interval->start_ns, ns});
    }
    if (replay->unseen)
        unseen_kernel_add_interval(replay->unseen, interval, record);
}

/* Where the gaps are not looked into, a sample stands for all the running since the last one,
 * unless that is far more than its period. */
static void add_sample(struct wall_replay *replay, const struct record *sample) {
    uint64_t ns = sample->weight;
    pay_handover(replay, sample->thread, sample->comm, sample->stack, sample->time_ns);
    if (!replay->unseen) {
        bool is_clock = replay->dict->events.at[sample->event].flags & EVENT_NANOSECONDS;
        uint64_t owed_ns = unpaid_ns(replay, sample);
        if (!is_clock || owed_ns / PERIODS_PER_SAMPLE <= ns)
            ns = MIN(owed_ns, replay->sample_limit_ns);
        pay(&replay->gaps, sample, 0, owed_ns - ns);
    }
    pay(&replay->gaps, sample, sample->stack, ns);
}

void wall_replay_feed(struct wall_replay *replay, const struct batch *batch,
                      const struct record *record) {
    struct thread_interval interval;
    replay->accounts[record->thread].is_recorded |= record->kind != RECORD_WAKEUP;
    if (sleeps_feed(replay->sleeps, batch, record, &interval))
        add_interval(replay, &interval, record);
    if (replay->unseen)
        unseen_kernel_add_record(replay->unseen, record);
    if (record->kind == RECORD_SAMPLE && record->event == replay->event)
        add_sample(replay, record);
}

void wall_replay_finish(struct wall_replay *replay) {
    for (struct thread_interval interval; sleeps_finish(replay->sleeps, &interval);)
        add_interval(replay, &interval, NULL);
    if (replay->unseen)
        unseen_kernel_finish(replay->unseen);
    for (thread_id thread = 0; thread < replay->dict->threads.count; thread++) {
        const struct account *account = &replay->accounts[thread];
        uint64_t ns = account->ran_ns - MIN(account->ran_ns, account->paid_ns) +
                      account->runnable_ns + account->handover_ns;
        uint64_t end_ns = MAX(account->last_ns, replay->dict->threads.at[thread].start_ns + ns);
        if (ns)
            replay->listener->add(replay->listener,
                                  &(struct wall_piece){thread,
                                                       replay->dict->threads.at[thread].name, 0,
                                                       NO_CPU, end_ns - ns, ns});
    }
}
