#include "analysis/categories/unseen_kernel.h"

#include "analysis/categories/system_calls.h"
#include "analysis/query/scan.h"
#include "analysis/sched/switch_cost.h"
#include "base/text.h"

/* Such a gap may be one call or fault, and no part of what follows it. */
#define LONG_GAP_NS (32 * NS_PER_MS)
/* In a virtual machine. It is a tenth of this on others. */
#define FAULT_COST_LIMIT_NS (3 * NS_PER_US)

enum {
    QUIET_SAMPLES = 12, /* so many in a row without a gap end a spell */
    LIKE_GAP_RATIO = 8, /* to a spell's mean gap, up to which a long one is still its own */
    MANY_YIELDS = 3,
    CREDIT_TICKS = 4,
};

struct spell {
    stack_id witness;             /* its latest */
    uint64_t pending_ns;          /* gaps that wait for its first witness */
    uint64_t long_ns, longest_ns; /* long gaps before that, which wait for its end */
    uint64_t witnessed_ns, witnessed_gaps;
    uint32_t quiet_samples;
};

struct ledger {
    uint64_t ran_ns; /* in finished intervals */
    uint64_t sampled_ns, switches;
    uint64_t accounted_ns; /* by samples, and by the gaps already found */
    uint64_t gap_ns;       /* found since the previous sample, and not yet given out */
    uint64_t last_ns;      /* when and where it last ran, and for how long */
    uint32_t last_cpu;
    uint64_t turn_ns;
    stack_id previous;
    stack_id yield, sleep;    /* where it was last seen to do so */
    uint64_t sleep_credit_ns; /* the most that its recent sleeps can have cost */
    uint64_t fault_credit_ns; /* and its recent page faults */
    uint32_t yields;          /* since the previous sample */
    struct spell spell;
};

struct unseen_kernel {
    const struct dict *dict;
    const struct owner *owners;
    const struct sleeps *sleeps;
    struct unseen_listener *listener;
    uint8_t *calls; /* by stack id */
    event_id event;
    uint64_t period_ns;
    bool has_gaps;          /* else the kernel was sampled, and only the switches are missing */
    struct ledger *ledgers; /* by thread id */
    stack_id any_yield;     /* of any thread */
};

bool unseen_kernel_applies(const struct dict *dict, event_id id) {
    const struct event *event = &dict->events.at[id];
    if (!event_clocks_all_time(event) || event->throttles || !event_period_ns(event))
        return false;
    vec_each (origin, &dict->origins)
        if (!(origin->flags & ORIGIN_SWITCHES))
            return false;
    return event->flags & EVENT_KERNEL_DENIED || switch_cost_matters(dict);
}

struct unseen_kernel *unseen_kernel_create(const struct dict *dict, event_id event,
                                           const struct owner *owners, const struct sleeps *sleeps,
                                           struct unseen_listener *listener) {
    struct unseen_kernel *search = xmalloc(sizeof *search);
    *search = (struct unseen_kernel){
        .dict = dict,
        .owners = owners,
        .sleeps = sleeps,
        .listener = listener,
        .calls = owners ? system_calls_find(dict, owners) : NULL,
        .event = event,
        .period_ns = event_period_ns(&dict->events.at[event]),
        .has_gaps = dict->events.at[event].flags & EVENT_KERNEL_DENIED,
        .ledgers = xcalloc(dict->threads.count, sizeof *search->ledgers),
    };
    for (stack_id stack = 0; owners && stack < dict->stacks.count; stack++)
        if (search->calls[stack] == CALL_YIELD)
            search->any_yield = stack;
    return search;
}

void unseen_kernel_destroy(struct unseen_kernel *search) {
    if (!search)
        return;
    free(search->calls);
    free(search->ledgers);
    free(search);
}

static void pay(struct unseen_kernel *search, const struct record *at, stack_id stack,
                uint64_t ns) {
    if (ns)
        search->listener->pay(search->listener, at, stack, ns);
}

/* Finds the whole periods that are missing at `ran_ns`; less than one is a tick yet to come. The
 * thread's sleeps get what they can have cost. */
static void find_gap(struct unseen_kernel *search, const struct record *at, uint64_t ran_ns) {
    struct ledger *ledger = &search->ledgers[at->thread];
    if (!search->has_gaps || ran_ns < ledger->accounted_ns + search->period_ns)
        return;
    uint64_t ns = (ran_ns - ledger->accounted_ns) / search->period_ns * search->period_ns;
    uint64_t sleeps_ns = MIN(ns, ledger->sleep_credit_ns);
    ledger->accounted_ns += ns;
    ledger->gap_ns += ns - sleeps_ns;
    ledger->sleep_credit_ns -= sleeps_ns;
    pay(search, at, ledger->sleep, sleeps_ns);
}

static struct record last_moment(const struct unseen_kernel *search, thread_id thread,
                                 string_id comm) {
    return (struct record){.kind = RECORD_SAMPLE,
                           .event = search->event,
                           .thread = thread,
                           .comm = comm,
                           .time_ns = search->ledgers[thread].last_ns,
                           .cpu = search->ledgers[thread].last_cpu};
}

static stack_id yield_stack(const struct unseen_kernel *search, const struct ledger *ledger) {
    return ledger->yield ? ledger->yield : search->any_yield;
}

/* Unlike a wait, this takes the kernel's time in proportion to its size. */
static bool moves_file_data(const struct dict *dict, const struct cause *cause) {
    const char *call = dict_text(dict, cause->call), *object = dict_text(dict, cause->object);
    return *object == '/' && !text_starts_with(object, "/dev/") &&
           (strstr(call, "read") || strstr(call, "write"));
}

static void pay_witness(struct unseen_kernel *search, const struct record *at, struct spell *spell,
                        uint64_t ns) {
    pay(search, at, spell->witness, ns + spell->pending_ns);
    spell->pending_ns = 0;
    spell->witnessed_ns += ns;
    spell->witnessed_gaps += ns > 0;
}

static void add_sleep(struct unseen_kernel *search, const struct thread_interval *sleep) {
    struct ledger *ledger = &search->ledgers[sleep->thread];
    struct record at = last_moment(search, sleep->thread, sleep->comm);
    ledger->sleep = search->owners ? sleep->stack : 0;
    search->listener->pay(search->listener, &at, ledger->sleep, 0);
    ledger->sleep_credit_ns =
        MIN(ledger->sleep_credit_ns + MIN(ledger->turn_ns, SWITCH_COST_LIMIT_NS),
            CREDIT_TICKS * search->period_ns);
    find_gap(search, &at, ledger->ran_ns);
    if (ledger->sleep && moves_file_data(search->dict, sleeps_cause(search->sleeps))) {
        ledger->spell.witness = ledger->sleep;
        ledger->spell.quiet_samples = 0;
        pay_witness(search, &at, &ledger->spell, ledger->gap_ns);
        ledger->gap_ns = 0;
    }
}

/* A preemption after a brief turn is taken for a yield, in a run that was ever sampled in one. */
static void add_turn(struct unseen_kernel *search, const struct thread_interval *turn,
                     const struct record *out) {
    struct ledger *ledger = &search->ledgers[turn->thread];
    ledger->turn_ns = turn->end_ns - turn->start_ns;
    ledger->ran_ns += ledger->turn_ns;
    ledger->last_ns = turn->end_ns - 1;
    ledger->last_cpu = turn->cpu;
    if (!out || out->kind != RECORD_SWITCH_OUT)
        return;
    ledger->switches++;
    if (out->state != STATE_RUNNABLE)
        return;
    stack_id stack = ledger->turn_ns < BRIEF_TURN_NS ? yield_stack(search, ledger) : 0;
    struct record at = last_moment(search, turn->thread, turn->comm);
    ledger->yields += stack != 0;
    search->listener->pay(search->listener, &at, stack, 0);
}

void unseen_kernel_add_interval(struct unseen_kernel *search,
                                const struct thread_interval *interval,
                                const struct record *record) {
    struct ledger *ledger = &search->ledgers[interval->thread];
    if (interval->activity == ACTIVITY_UNKNOWN)
        ledger->accounted_ns = ledger->ran_ns; /* lost samples are not kernel time */
    else if (interval->activity == ACTIVITY_RUNNING)
        add_turn(search, interval, record);
    else if (interval->activity == ACTIVITY_SLEEPING && ledger->ran_ns)
        add_sleep(search, interval);
}

static bool is_in_runtime(const struct unseen_kernel *search, stack_id stack) {
    enum category category = search->owners[stack].category;
    return category == CATEGORY_MPI || category == CATEGORY_OMP || category == CATEGORY_TBB;
}

/* The function by which the program entered the runtime. */
static symbol_id entry_of(const struct unseen_kernel *search, stack_id stack) {
    while (is_in_runtime(search, dict_stack_parent(search->dict, stack)))
        stack = dict_stack_parent(search->dict, stack);
    return dict_stack_symbol(search->dict, stack);
}

/* Runtimes also enter the kernel without a wrapper, so a gap inside one call is its own. Nothing
 * comes before a thread's first sample or after its last. */
static bool is_inside_runtime(const struct unseen_kernel *search, stack_id before, stack_id after) {
    stack_id one = after ? after : before, other = before ? before : after;
    return is_in_runtime(search, one) && is_in_runtime(search, other) &&
           entry_of(search, one) == entry_of(search, other);
}

static void end_spell(struct unseen_kernel *search, const struct record *at, struct spell *spell) {
    uint64_t mean_ns = spell->witnessed_ns / MAX(spell->witnessed_gaps, 1);
    bool are_alike = spell->longest_ns <= LIKE_GAP_RATIO * mean_ns;
    pay(search, at, are_alike ? spell->witness : 0, spell->long_ns);
    pay(search, at, 0, spell->pending_ns);
    *spell = (struct spell){0};
}

/* Gives out the gap of `ns` before a sample, or has it wait. */
static void place_gap(struct unseen_kernel *search, const struct record *sample, uint64_t ns) {
    struct ledger *ledger = &search->ledgers[sample->thread];
    struct spell *spell = &ledger->spell;
    stack_id stack = sample->stack;
    spell->quiet_samples = ns || search->calls[stack] ? 0 : spell->quiet_samples + 1;
    if (ns && ledger->yields >= MANY_YIELDS) {
        uint64_t yields_ns = MIN(ns, ledger->yields * BRIEF_TURN_NS);
        pay(search, sample, yield_stack(search, ledger), yields_ns);
        if (!(ns -= yields_ns))
            return;
    }
    if (ledger->fault_credit_ns && !is_inside_runtime(search, ledger->previous, stack)) {
        uint64_t faults_ns = MIN(ns, ledger->fault_credit_ns);
        pay(search, sample, 0, faults_ns);
        ns -= faults_ns;
        ledger->fault_credit_ns -= faults_ns;
    }
    ledger->fault_credit_ns = MIN(ledger->fault_credit_ns, CREDIT_TICKS * search->period_ns);
    if (ns >= LONG_GAP_NS) {
        spell->long_ns += ns;
        spell->longest_ns = MAX(spell->longest_ns, ns);
        ns = 0;
    }
    if (search->calls[stack]) {
        spell->witness = stack;
        pay_witness(search, sample, spell, ns);
    } else if (spell->quiet_samples >= QUIET_SAMPLES) {
        end_spell(search, sample, spell);
    } else if (is_inside_runtime(search, ledger->previous, stack)) {
        pay(search, sample, stack ? stack : ledger->previous, ns);
    } else if (spell->witness) {
        pay_witness(search, sample, spell, ns);
    } else {
        spell->pending_ns += ns;
    }
}

static void settle_gap(struct unseen_kernel *search, const struct record *sample, uint64_t ran_ns) {
    struct ledger *ledger = &search->ledgers[sample->thread];
    find_gap(search, sample, ran_ns);
    if (search->owners)
        place_gap(search, sample, ledger->gap_ns);
    else
        pay(search, sample, 0, ledger->gap_ns);
    ledger->previous = sample->stack;
    ledger->gap_ns = ledger->yields = 0;
}

static void add_sample(struct unseen_kernel *search, const struct record *sample) {
    struct ledger *ledger = &search->ledgers[sample->thread];
    if (search->owners && search->calls[sample->stack] == CALL_YIELD)
        ledger->yield = sample->stack;
    ledger->sampled_ns += sample->weight;
    ledger->accounted_ns += sample->weight;
    /* Half a period keeps the timer's jitter from moving a tick into the next gap. */
    settle_gap(search, sample,
               ledger->ran_ns + search->period_ns / 2 +
                   thread_states_running_ns(sleeps_states(search->sleeps), sample->thread,
                                            sample->time_ns));
}

void unseen_kernel_add_record(struct unseen_kernel *search, const struct record *record) {
    if (record->kind == RECORD_FAULTS)
        search->ledgers[record->thread].fault_credit_ns += record->subject * FAULT_COST_LIMIT_NS;
    else if (record->kind == RECORD_SAMPLE && record->event == search->event)
        add_sample(search, record);
}

/* The gaps that no sample ended. */
void unseen_kernel_finish(struct unseen_kernel *search) {
    for (thread_id thread = 0; thread < search->dict->threads.count; thread++) {
        struct record last = last_moment(search, thread, search->dict->threads.at[thread].name);
        settle_gap(search, &last, search->ledgers[thread].ran_ns);
        end_spell(search, &last, &search->ledgers[thread].spell);
    }
}

struct account {
    struct {
        thread_id thread;
        stack_id stack;
    } key;
    uint64_t ns, switches;
};

struct accounts {
    struct unseen_listener listener;
    struct scan scan;
    MAP(struct account) all;
};

static void pay_account(struct unseen_listener *listener, const struct record *at, stack_id stack,
                        uint64_t ns) {
    struct accounts *accounts = (struct accounts *)listener;
    if (!scan_wants(&accounts->scan, at))
        return;
    struct account *account = map_put(&accounts->all, at->thread, stack);
    account->ns += ns;
    account->switches += !ns;
}

/* A thread that ran for less than a period stays without time. */
static void pay_out(const struct unseen_kernel *search, const struct accounts *accounts,
                    unseen_shares *ret) {
    size_t count = search->dict->threads.count;
    AUTO_FREE struct switch_tally *tallies = xcalloc(count, sizeof *tallies);
    for (thread_id id = 0; id < count; id++) {
        const struct ledger *ledger = &search->ledgers[id];
        tallies[id] = (struct switch_tally){search->has_gaps ? ledger->ran_ns : ledger->sampled_ns,
                                            ledger->switches};
    }
    AUTO_FREE uint64_t *costs_ns = switch_costs_ns(search->dict, tallies);
    vec_each (account, &accounts->all) {
        struct unseen_share share = {account->key.thread, account->key.stack,
                                     account->ns +
                                         account->switches * costs_ns[account->key.thread]};
        if (share.ns && search->ledgers[share.thread].accounted_ns)
            vec_push(ret, share);
    }
}

struct error *unseen_kernel_find(struct run *run, event_id event, const struct owner *owners,
                                 unseen_shares *ret) {
    struct accounts accounts = {{pay_account}, scan_begin(run, KINDS_UNSEEN, SCAN_UNFILTERED)};
    struct sleeps *sleeps = sleeps_create(run->dict);
    struct unseen_kernel *search =
        unseen_kernel_create(run->dict, event, owners, sleeps, &accounts.listener);
    struct thread_interval interval;
    scan_each (record, &accounts.scan) {
        if (record->kind == RECORD_SAMPLE && record->event != event)
            continue;
        if (sleeps_feed(sleeps, accounts.scan.batch, record, &interval))
            unseen_kernel_add_interval(search, &interval, record);
        unseen_kernel_add_record(search, record);
    }
    while (sleeps_finish(sleeps, &interval))
        unseen_kernel_add_interval(search, &interval, NULL);
    unseen_kernel_finish(search);
    pay_out(search, &accounts, ret);
    unseen_kernel_destroy(search);
    sleeps_destroy(sleeps);
    map_free(&accounts.all);
    return scan_end(&accounts.scan);
}
