#include "analysis/categories/unseen_kernel.h"

#include "analysis/categories/system_calls.h"
#include "analysis/query/scan.h"
#include "analysis/sched/switch_cost.h"
#include "analysis/sched/thread_states.h"

#define BRIEF_TURN_NS (100 * NS_PER_US)

enum {
    QUIET_SAMPLES = 12,  /* so many in a row without a gap end a spell */
    LONG_GAP_TICKS = 32, /* such a gap may be one call or fault, and no part of what follows it */
    LIKE_GAP_RATIO = 8,  /* to a spell's mean gap, up to which a long one is still its own */
    MANY_TURNS = 3,
};

/* Why a thread left its CPU. A preemption after a brief turn is taken for a yield, or in a run that
 * was never sampled in one, for a sleep. */
enum leave {
    LEAVE_PREEMPTED,
    LEAVE_YIELD,
    LEAVE_SLEEP,
    LEAVE_COUNT,
};

/* Who gets some time: a stack, or until one is known, the reason by which it will be found. */
struct payee {
    stack_id stack;
    uint32_t leave;
};

struct account {
    struct {
        thread_id thread;
        struct payee payee;
    } key;
    uint64_t ns, switches;
};

struct spell {
    stack_id witness;             /* its latest */
    uint64_t pending_ns;          /* gaps that wait for its first witness */
    uint64_t long_ns, longest_ns; /* long gaps before that, which wait for its end */
    uint64_t witnessed_ns, witnessed_gaps;
    uint32_t quiet_samples;
};

struct ledger {
    uint64_t ran_ns;       /* in finished intervals */
    uint64_t accounted_ns; /* by samples, and by the gaps already given out */
    uint64_t last_ns;      /* when and where it last ran */
    uint32_t last_cpu;
    stack_id previous;
    stack_id stand_ins[LEAVE_COUNT];   /* where it was last seen to leave so */
    uint32_t brief_turns[LEAVE_COUNT]; /* since the previous sample */
    struct spell spell;
};

struct search {
    const struct dict *dict;
    const struct owner *owners;
    const uint8_t *calls; /* by stack id */
    event_id event;
    uint64_t period_ns;
    bool has_gaps; /* else the kernel was sampled, and only the switches are missing */
    struct scan scan;
    struct thread_states *states;
    struct ledger *ledgers; /* by thread id */
    MAP(struct account) accounts;
    stack_id any_yield;                    /* of any thread */
    uint64_t ran_ns, sampled_ns, switches; /* of the whole recording */
};

static uint64_t period_ns(const struct event *event) {
    return event->frequency_hz ? NS_PER_S / event->frequency_hz : event->period;
}

bool unseen_kernel_applies(const struct dict *dict, event_id id) {
    const struct event *event = &dict->events.at[id];
    if (!(event->flags & EVENT_NANOSECONDS) || event->throttles || !period_ns(event))
        return false;
    vec_each (origin, &dict->origins)
        if (!(origin->flags & ORIGIN_SWITCHES))
            return false;
    return event->flags & EVENT_KERNEL_DENIED ||
           (!(event->flags & (EVENT_NO_KERNEL | EVENT_NO_USER)) && switch_cost_matters(dict));
}

static struct account *account_of(struct search *search, thread_id thread, struct payee payee) {
    return map_put(&search->accounts, thread, payee);
}

static struct payee payee_of_leave(const struct ledger *ledger, enum leave leave) {
    stack_id stack = ledger->stand_ins[leave];
    return (struct payee){stack, stack ? 0 : leave};
}

static void add_interval(struct search *search, const struct thread_interval *interval) {
    struct ledger *ledger = &search->ledgers[interval->thread];
    if (interval->activity == ACTIVITY_UNKNOWN) {
        ledger->accounted_ns = ledger->ran_ns; /* lost samples are not kernel time */
    } else if (interval->activity == ACTIVITY_RUNNING) {
        search->ran_ns += interval->end_ns - interval->start_ns;
        ledger->ran_ns += interval->end_ns - interval->start_ns;
        ledger->last_ns = interval->end_ns - 1;
        ledger->last_cpu = interval->cpu;
    }
}

static void add_switch(struct search *search, const struct record *out, uint64_t turn_ns) {
    struct ledger *ledger = &search->ledgers[out->thread];
    bool is_brief = turn_ns < BRIEF_TURN_NS;
    enum leave leave = LEAVE_SLEEP;
    if (out->state == STATE_RUNNABLE && !is_brief)
        leave = LEAVE_PREEMPTED;
    else if (out->state == STATE_RUNNABLE && search->any_yield)
        leave = LEAVE_YIELD;
    ledger->brief_turns[leave] += is_brief;
    search->switches++;
    if (scan_wants(&search->scan, out))
        account_of(search, out->thread, payee_of_leave(ledger, leave))->switches++;
}

/* Takes the whole periods that are missing at `ran_ns`. Less than one is a tick yet to come. */
static uint64_t take_gap(const struct search *search, struct ledger *ledger, uint64_t ran_ns) {
    if (!search->has_gaps || ran_ns < ledger->accounted_ns + search->period_ns)
        return 0;
    uint64_t ns = (ran_ns - ledger->accounted_ns) / search->period_ns * search->period_ns;
    ledger->accounted_ns += ns;
    return ns;
}

static bool is_in_runtime(const struct search *search, stack_id stack) {
    enum category category = search->owners[stack].category;
    return category == CATEGORY_MPI || category == CATEGORY_OMP || category == CATEGORY_TBB;
}

/* Runtimes also enter the kernel without a wrapper, so a gap inside one is its own. Nothing comes
 * before a thread's first sample or after its last. */
static bool is_inside_runtime(const struct search *search, stack_id before, stack_id after) {
    stack_id one = after ? after : before, other = before ? before : after;
    return is_in_runtime(search, one) &&
           search->owners[one].category == search->owners[other].category;
}

static void pay(struct search *search, const struct record *sample, struct payee payee,
                uint64_t ns) {
    if (ns && scan_wants(&search->scan, sample))
        account_of(search, sample->thread, payee)->ns += ns;
}

static void end_spell(struct search *search, const struct record *sample, struct spell *spell) {
    uint64_t mean_ns = spell->witnessed_ns / MAX(spell->witnessed_gaps, 1);
    bool are_alike = spell->longest_ns <= LIKE_GAP_RATIO * mean_ns;
    pay(search, sample, (struct payee){are_alike ? spell->witness : 0}, spell->long_ns);
    pay(search, sample, (struct payee){0}, spell->pending_ns);
    *spell = (struct spell){0};
}

static void pay_witness(struct search *search, const struct record *sample, struct spell *spell,
                        uint64_t ns) {
    pay(search, sample, (struct payee){spell->witness}, ns + spell->pending_ns);
    spell->pending_ns = 0;
    spell->witnessed_ns += ns;
    spell->witnessed_gaps += ns > 0;
}

/* Gives out the gap of `ns` before a sample, or has it wait. */
static void place_gap(struct search *search, const struct record *sample, uint64_t ns) {
    struct ledger *ledger = &search->ledgers[sample->thread];
    struct spell *spell = &ledger->spell;
    stack_id stack = sample->stack;
    spell->quiet_samples = ns || search->calls[stack] ? 0 : spell->quiet_samples + 1;
    if (ns && ledger->brief_turns[LEAVE_YIELD] >= MANY_TURNS) {
        pay(search, sample, payee_of_leave(ledger, LEAVE_YIELD), ns);
    } else if (search->calls[stack]) {
        spell->witness = stack;
        pay_witness(search, sample, spell, ns);
    } else if (spell->quiet_samples >= QUIET_SAMPLES) {
        end_spell(search, sample, spell);
    } else if (is_inside_runtime(search, ledger->previous, stack)) {
        pay(search, sample, (struct payee){stack ? stack : ledger->previous}, ns);
    } else if (spell->witness) {
        pay_witness(search, sample, spell, ns);
    } else if (ledger->brief_turns[LEAVE_SLEEP] >= MANY_TURNS) {
        pay(search, sample, payee_of_leave(ledger, LEAVE_SLEEP), ns);
    } else if (ns >= LONG_GAP_TICKS * search->period_ns) {
        spell->long_ns += ns;
        spell->longest_ns = MAX(spell->longest_ns, ns);
    } else {
        /* A gap at a runtime's edge is as likely inside as outside. */
        stack_id edge = is_in_runtime(search, stack) ? stack : ledger->previous;
        uint64_t inside_ns = is_in_runtime(search, edge) ? ns / 2 : 0;
        pay(search, sample, (struct payee){edge}, inside_ns);
        spell->pending_ns += ns - inside_ns;
    }
}

static void settle_gap(struct search *search, const struct record *sample, uint64_t ran_ns) {
    struct ledger *ledger = &search->ledgers[sample->thread];
    uint64_t ns = take_gap(search, ledger, ran_ns);
    if (search->owners)
        place_gap(search, sample, ns);
    else
        pay(search, sample, (struct payee){0}, ns);
    ledger->previous = sample->stack;
    memset(ledger->brief_turns, 0, sizeof ledger->brief_turns);
}

static void add_sample(struct search *search, const struct record *sample) {
    struct ledger *ledger = &search->ledgers[sample->thread];
    enum system_call call = search->owners ? search->calls[sample->stack] : CALL_NONE;
    if (call == CALL_YIELD)
        ledger->stand_ins[LEAVE_YIELD] = sample->stack;
    else if (call ||
             (search->owners && category_is_runtime(search->owners[sample->stack].category)))
        ledger->stand_ins[LEAVE_SLEEP] = sample->stack;
    search->sampled_ns += sample->weight;
    ledger->accounted_ns += sample->weight;
    /* Half a period keeps the timer's jitter from moving a tick into the next gap. */
    settle_gap(search, sample,
               ledger->ran_ns + search->period_ns / 2 +
                   thread_states_running_ns(search->states, sample->thread, sample->time_ns));
}

static void feed(struct search *search, const struct record *record) {
    struct thread_interval interval;
    bool ended = thread_states_feed(search->states, record, &interval);
    if (ended)
        add_interval(search, &interval);
    if (ended && record->kind == RECORD_SWITCH_OUT && interval.activity == ACTIVITY_RUNNING)
        add_switch(search, record, interval.end_ns - interval.start_ns);
    else if (record->kind == RECORD_SAMPLE && record->event == search->event)
        add_sample(search, record);
}

/* The gaps that no sample ended. */
static void close_ledger(struct search *search, thread_id thread) {
    struct ledger *ledger = &search->ledgers[thread];
    struct record last = {.kind = RECORD_SAMPLE,
                          .event = search->event,
                          .thread = thread,
                          .comm = search->dict->threads.at[thread].name,
                          .time_ns = ledger->last_ns,
                          .cpu = ledger->last_cpu};
    settle_gap(search, &last, ledger->ran_ns);
    end_spell(search, &last, &ledger->spell);
}

/* A thread that ran for less than a period stays without time. */
static void pay_out(const struct search *search, unseen_shares *ret) {
    uint64_t seen_ns = search->has_gaps ? search->ran_ns : search->sampled_ns;
    uint64_t cost_ns = switch_cost_ns(search->dict, seen_ns, search->switches);
    vec_each (account, &search->accounts) {
        struct payee payee = account->key.payee;
        struct unseen_share share = {account->key.thread, payee.stack,
                                     account->ns + account->switches * cost_ns};
        if (!share.stack)
            share.stack = search->ledgers[share.thread].stand_ins[payee.leave];
        if (!share.stack && payee.leave == LEAVE_YIELD)
            share.stack = search->any_yield;
        if (share.ns && search->ledgers[share.thread].accounted_ns)
            vec_push(ret, share);
    }
}

struct error *unseen_kernel_find(struct run *run, event_id event, const struct owner *owners,
                                 unseen_shares *ret) {
    const struct dict *dict = run->dict;
    AUTO_FREE uint8_t *calls = owners ? system_calls_find(dict, owners) : NULL;
    AUTO_FREE struct ledger *ledgers = xcalloc(dict->threads.count, sizeof *ledgers);
    struct search search = {
        .dict = dict,
        .owners = owners,
        .calls = calls,
        .event = event,
        .period_ns = period_ns(&dict->events.at[event]),
        .has_gaps = dict->events.at[event].flags & EVENT_KERNEL_DENIED,
        .scan = scan_begin(run, KIND(RECORD_SAMPLE) | KINDS_THREAD_STATES, SCAN_UNFILTERED),
        .states = thread_states_create(dict),
        .ledgers = ledgers,
    };
    for (stack_id stack = 0; calls && stack < dict->stacks.count; stack++)
        if (calls[stack] == CALL_YIELD)
            search.any_yield = stack;
    scan_each (record, &search.scan)
        feed(&search, record);
    for (struct thread_interval interval; thread_states_finish(search.states, &interval);)
        add_interval(&search, &interval);
    for (thread_id thread = 0; thread < dict->threads.count; thread++)
        close_ledger(&search, thread);
    pay_out(&search, ret);
    thread_states_destroy(search.states);
    map_free(&search.accounts);
    return scan_end(&search.scan);
}
