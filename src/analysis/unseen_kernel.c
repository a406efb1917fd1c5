#include "analysis/unseen_kernel.h"

#include "analysis/thread_states.h"
#include "base/clock.h"
#include "base/text.h"

enum {
    QUIET_SAMPLES = 12,  /* so many in a row without a gap end a spell */
    LONG_GAP_TICKS = 32, /* such a gap is one call or fault, not a part of what follows it */
};

struct ledger {
    uint64_t ran_ns;       /* in finished intervals */
    uint64_t accounted_ns; /* by samples, and by the gaps already given out */
    uint64_t last_ns;      /* when and where it last ran */
    uint32_t last_cpu;
    stack_id previous;
    /* Of the current spell. */
    stack_id witness;    /* its latest */
    uint64_t pending_ns; /* gaps that wait for its first witness */
    uint32_t quiet_samples;
};

struct unseen_kernel {
    const struct dict *dict;
    const struct owner *owners;
    event_id event;
    uint64_t period_ns;
    struct thread_states *states;
    struct ledger *ledgers; /* by thread id */
    bool *is_wrapper;       /* by symbol id */
    thread_id finished;
};

static uint64_t period_ns(const struct event *event) {
    return event->frequency_hz ? NS_PER_S / event->frequency_hz : event->period;
}

bool unseen_kernel_applies(const struct dict *dict, event_id id) {
    const struct event *event = &dict->events.at[id];
    if (!(event->flags & EVENT_NANOSECONDS) || !(event->flags & EVENT_KERNEL_DENIED) ||
        event->throttles || !period_ns(event))
        return false;
    vec_each (origin, &dict->origins)
        if (!(origin->flags & ORIGIN_SWITCHES))
            return false;
    return true;
}

/* The calls in which programs and runtimes spend kernel time. Clocks are left out: reading one is
 * brief, and is done everywhere. */
static bool wraps_system_call(const char *name) {
    static const char *const calls[] = {"sched_yield",
                                        "syscall",
                                        "poll",
                                        "ppoll",
                                        "select",
                                        "pselect",
                                        "epoll_wait",
                                        "epoll_pwait",
                                        "nanosleep",
                                        "ioctl",
                                        "read",
                                        "readv",
                                        "pread",
                                        "pread64",
                                        "write",
                                        "writev",
                                        "pwrite",
                                        "pwrite64",
                                        "send",
                                        "sendto",
                                        "sendmsg",
                                        "recv",
                                        "recvfrom",
                                        "recvmsg",
                                        "open",
                                        "open64",
                                        "openat",
                                        "close",
                                        "lseek",
                                        "lseek64",
                                        "fsync",
                                        "fstatat",
                                        "fstatat64",
                                        "mmap",
                                        "mmap64",
                                        "munmap",
                                        "madvise",
                                        "brk",
                                        "lll_lock_wait",
                                        "lll_lock_wake",
                                        "clock_nanosleep",
                                        "process_vm_readv",
                                        "process_vm_writev",
                                        "futex_abstimed_wait_common"};
    const char *bare = libc_bare_name(name);
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (text_starts_with(bare, calls[i]) &&
            (!bare[strlen(calls[i])] || !strcmp(bare + strlen(calls[i]), "_nocancel")))
            return true;
    return false;
}

struct unseen_kernel *unseen_kernel_create(const struct dict *dict, event_id event,
                                           const struct owner *owners) {
    struct unseen_kernel *unseen = xmalloc(sizeof *unseen);
    *unseen = (struct unseen_kernel){
        .dict = dict,
        .owners = owners,
        .event = event,
        .period_ns = period_ns(&dict->events.at[event]),
        .states = thread_states_create(dict),
        .ledgers = xcalloc(dict->threads.count, sizeof *unseen->ledgers),
        .is_wrapper = xcalloc(dict->symbols.count, sizeof(bool)),
    };
    for (symbol_id symbol = 0; symbol < dict->symbols.count; symbol++)
        unseen->is_wrapper[symbol] = wraps_system_call(dict_symbol_name(dict, symbol));
    return unseen;
}

void unseen_kernel_destroy(struct unseen_kernel *unseen) {
    thread_states_destroy(unseen->states);
    free(unseen->ledgers);
    free(unseen->is_wrapper);
    free(unseen);
}

static void add_interval(struct unseen_kernel *unseen, const struct thread_interval *interval) {
    struct ledger *ledger = &unseen->ledgers[interval->thread];
    if (interval->activity == ACTIVITY_UNKNOWN) {
        ledger->accounted_ns = ledger->ran_ns; /* lost samples are not kernel time */
    } else if (interval->activity == ACTIVITY_RUNNING) {
        ledger->ran_ns += interval->end_ns - interval->start_ns;
        ledger->last_ns = interval->end_ns - 1;
        ledger->last_cpu = interval->cpu;
    }
}

static bool is_witness(const struct unseen_kernel *unseen, stack_id stack) {
    return unseen->is_wrapper[dict_stack_symbol(unseen->dict, stack)] &&
           unseen->owners[stack].category != CATEGORY_BINARY;
}

/* Runtimes also enter the kernel without a wrapper, so a gap inside one is its own. */
static bool is_inside_runtime(const struct unseen_kernel *unseen, stack_id before, stack_id after) {
    enum category category = unseen->owners[after].category;
    return (category == CATEGORY_MPI || category == CATEGORY_OMP || category == CATEGORY_TBB) &&
           (!before || unseen->owners[before].category == category);
}

/* Takes the whole periods that are missing at `ran_ns`. Less than one is a tick yet to come. */
static uint64_t take_gap(const struct unseen_kernel *unseen, struct ledger *ledger,
                         uint64_t ran_ns) {
    if (ran_ns < ledger->accounted_ns + unseen->period_ns)
        return 0;
    uint64_t ns = (ran_ns - ledger->accounted_ns) / unseen->period_ns * unseen->period_ns;
    ledger->accounted_ns += ns;
    return ns;
}

/* `share` comes as the gap before a sample of `stack`, and leaves as what can be given out now. */
static void place_gap(const struct unseen_kernel *unseen, struct ledger *ledger, stack_id stack,
                      struct unseen_share *share) {
    ledger->quiet_samples = share->ns ? 0 : ledger->quiet_samples + 1;
    bool spell_ends = ledger->quiet_samples >= QUIET_SAMPLES;
    if (is_witness(unseen, stack) || spell_ends) {
        ledger->witness = share->stack = is_witness(unseen, stack) ? stack : 0;
        share->ns += ledger->pending_ns;
        ledger->pending_ns = ledger->quiet_samples = 0;
    } else if (is_inside_runtime(unseen, ledger->previous, stack)) {
        share->stack = stack;
    } else if (ledger->witness || share->ns >= LONG_GAP_TICKS * unseen->period_ns) {
        share->stack = ledger->witness;
    } else {
        ledger->pending_ns += share->ns;
        share->ns = 0;
    }
    ledger->previous = stack;
}

bool unseen_kernel_feed(struct unseen_kernel *unseen, const struct record *record,
                        struct unseen_share *ret) {
    struct thread_interval interval;
    if (thread_states_feed(unseen->states, record, &interval))
        add_interval(unseen, &interval);
    if (record->kind != RECORD_SAMPLE || record->event != unseen->event)
        return false;
    struct ledger *ledger = &unseen->ledgers[record->thread];
    ledger->accounted_ns += record->weight;
    /* Half a period keeps the timer's jitter from moving a tick into the next gap. */
    uint64_t ran_ns = ledger->ran_ns + unseen->period_ns / 2 +
                      thread_states_running_ns(unseen->states, record->thread, record->time_ns);
    *ret = (struct unseen_share){record->thread, .ns = take_gap(unseen, ledger, ran_ns)};
    if (unseen->owners)
        place_gap(unseen, ledger, record->stack, ret);
    return ret->ns;
}

bool unseen_kernel_finish(struct unseen_kernel *unseen, struct record *last,
                          struct unseen_share *ret) {
    for (struct thread_interval interval; thread_states_finish(unseen->states, &interval);)
        add_interval(unseen, &interval);
    while (unseen->finished < unseen->dict->threads.count) {
        thread_id thread = unseen->finished++;
        struct ledger *ledger = &unseen->ledgers[thread];
        *last = (struct record){.kind = RECORD_SAMPLE,
                                .event = unseen->event,
                                .thread = thread,
                                .comm = unseen->dict->threads.at[thread].name,
                                .time_ns = ledger->last_ns,
                                .cpu = ledger->last_cpu};
        *ret = (struct unseen_share){thread, ledger->witness,
                                     ledger->pending_ns + take_gap(unseen, ledger, ledger->ran_ns)};
        if (ret->ns)
            return true;
    }
    return false;
}
