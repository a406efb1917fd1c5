#include "analysis/sched/sleeps.h"

#include "analysis/sched/lent_objects.h"
#include "analysis/sched/thread_ends.h"
#include "base/clock.h"

enum {
    PERIODS_STOOD_FOR = 32,
    POOL_SIZE = 8,
    CLASS_BITS = 2,
    NEAR_CLASSES = 3 << CLASS_BITS, /* up to eight times as long or short */
    ANY_CONTEXT = 0,
};

/* A shorter sleep is seen only by luck. */
#define VISIBLE_NS (60 * NS_PER_US)

struct sleeper {
    struct sighted_sleep latest;
    uint64_t switch_ns, woke_ns; /* of its last switch; of the end of `latest` */
    uint64_t period_ns;          /* at its last sighting; 0 before the first */
    uint64_t sample_ns;
    uint64_t slept_ns, ran_ns; /* its last sleep, and its time on a CPU since */
    stack_id sample_stack;
    /* Looks grow rarer as a wait goes on, so the last stands for most of it. This serves if that
     * one does not find the holder's stack. */
    stack_id earlier_holder_stack;
    bool is_awake, is_seen;
};

/* A long sleep is likelier to be seen, so only lengths within a quarter are one class. */
struct stand_in {
    struct {
        thread_id thread;
        uint32_t length_class, context;
    } key;
    VEC(struct cause) pool; /* the latest sightings, which take turns */
    uint32_t turn;
    uint64_t period_ns, spent_ns;
};

struct sleeps {
    struct dict *dict;
    struct thread_states *states;
    struct sleeper *threads; /* by id */
    MAP(struct stand_in) stand_ins;
    struct lent_objects lent;
    struct thread_ends ends;
    struct cause cause;
    bool is_estimate;
};

struct sleeps *sleeps_create(struct dict *dict) {
    struct sleeps *sleeps = xcalloc(1, sizeof *sleeps);
    sleeps->dict = dict;
    sleeps->states = thread_states_create(dict);
    sleeps->threads = xcalloc(dict->threads.count, sizeof *sleeps->threads);
    return sleeps;
}

void sleeps_destroy(struct sleeps *sleeps) {
    if (!sleeps)
        return;
    thread_states_destroy(sleeps->states);
    vec_each (stand_in, &sleeps->stand_ins)
        vec_free(&stand_in->pool);
    map_free(&sleeps->stand_ins);
    lent_objects_deinit(&sleeps->lent);
    thread_ends_deinit(&sleeps->ends);
    free(sleeps->threads);
    free(sleeps);
}

/* The owner was in a sleep that was seen, or was sampled while the waiter slept. */
static void find_holder_stack(const struct sleeps *sleeps, struct sighted_sleep *wait) {
    const struct sleeper *holder = &sleeps->threads[wait->cause.holder];
    if (wait->cause.awaited != AWAITS_MUTEX || wait->cause.holder_stack)
        return;
    if (holder->latest.start_ns <= wait->seen_ns &&
        (holder->is_seen || holder->woke_ns >= wait->seen_ns))
        wait->cause.holder_stack = holder->latest.cause.stack;
    else if (holder->sample_ns >= MAX(wait->start_ns, holder->switch_ns) &&
             holder->sample_ns <= wait->seen_ns)
        wait->cause.holder_stack = holder->sample_stack;
}

static void add_sighting(struct sleeps *sleeps, const struct batch *batch,
                         const struct record *record) {
    struct sleeper *sleeper = &sleeps->threads[record->thread];
    if (sleeper->is_awake)
        return;
    const uint64_t *values = batch->values.at + record->first_value;
    if (!sleeper->is_seen || sleeper->latest.cause.holder != record->holder)
        sleeper->earlier_holder_stack = 0;
    else if (sleeper->latest.cause.holder_stack)
        sleeper->earlier_holder_stack = sleeper->latest.cause.holder_stack;
    sleeper->latest = (struct sighted_sleep){
        .cause = {record->stack,
                  dict_add_string(sleeps->dict, batch_text(batch, values[BLOCKED_CALL])),
                  dict_add_string(sleeps->dict, batch_text(batch, values[BLOCKED_OBJECT])),
                  values[BLOCKED_AWAITED] <= AWAITS_CHILD ? values[BLOCKED_AWAITED] : AWAITS_OTHER,
                  record->holder},
        .start_ns = sleeper->switch_ns,
        .seen_ns = record->time_ns,
        .has_timeout = values[BLOCKED_HAS_TIMEOUT],
    };
    sleeper->is_seen = true;
    sleeper->period_ns = MAX(MIN(values[BLOCKED_PERIOD_US], UINT32_MAX), 1) * NS_PER_US;
    find_holder_stack(sleeps, &sleeper->latest);
}

static uint32_t class_of(uint64_t ns) {
    uint32_t shift = 63 - CLASS_BITS - (uint32_t)__builtin_clzll(ns | 1 << CLASS_BITS);
    return (shift << CLASS_BITS) + (uint32_t)(ns >> shift);
}

/* What led up to a sleep tells apart the places where a thread sleeps equally long. */
static uint32_t context_of(const struct sleeper *sleeper) {
    uint32_t coarse = CLASS_BITS + 1; /* by factors of four */
    return 1 + (class_of(sleeper->slept_ns) >> coarse << 8 | class_of(sleeper->ran_ns) >> coarse);
}

static struct stand_in *nearest_stand_in(const struct sleeps *sleeps, thread_id thread,
                                         uint32_t length_class, uint32_t context, uint32_t reach) {
    struct stand_in *found = map_get(&sleeps->stand_ins, thread, length_class, context);
    for (uint32_t step = 1; !found && step <= reach; step++) {
        found = map_get(&sleeps->stand_ins, thread, length_class + step, context);
        found = found ? found : map_get(&sleeps->stand_ins, thread, length_class - step, context);
    }
    return found;
}

/* Whether it may stand for so much more. */
static bool spend(struct stand_in *stand_in, const struct sleeper *sleeper, uint64_t ns) {
    return stand_in && (stand_in->spent_ns += ns) <=
                           PERIODS_STOOD_FOR * MAX(stand_in->period_ns, sleeper->period_ns);
}

/* Sightings come in bursts, and each of a burst is as good as its last. */
static void offer(struct stand_in *stand_in, const struct sleeper *sleeper, struct cause cause) {
    if (stand_in->spent_ns > sleeper->period_ns)
        stand_in->pool.count = 0;
    if (stand_in->pool.count == POOL_SIZE)
        memmove(stand_in->pool.at, stand_in->pool.at + 1,
                --stand_in->pool.count * sizeof(struct cause));
    vec_push(&stand_in->pool, cause);
    stand_in->period_ns = sleeper->period_ns;
    stand_in->spent_ns = 0;
}

/* A thread or a child ends only once, so the one that was seen is not this sleep's. */
static struct cause borrow(struct sleeps *sleeps, struct stand_in *other,
                           const struct thread_interval *sleep) {
    struct cause cause = other->pool.at[other->turn++ % other->pool.count];
    if (cause.holder && (cause.awaited == AWAITS_THREAD || cause.awaited == AWAITS_CHILD))
        cause.holder =
            thread_ends_find(&sleeps->ends, sleeps->dict, sleep, cause.awaited == AWAITS_CHILD);
    if (!cause.holder && cause.awaited == AWAITS_THREAD)
        cause.awaited = AWAITS_FUTEX;
    return cause;
}

static void find_cause(struct sleeps *sleeps, const struct thread_interval *sleep) {
    struct sleeper *sleeper = &sleeps->threads[sleep->thread];
    uint64_t ns = sleep->end_ns - sleep->start_ns;
    uint32_t length_class = class_of(ns), context = context_of(sleeper);
    if (sleeper->is_seen) {
        find_holder_stack(sleeps, &sleeper->latest);
        if (!sleeper->latest.cause.holder_stack)
            sleeper->latest.cause.holder_stack = sleeper->earlier_holder_stack;
        struct cause lent = sleeps->cause = sleeper->latest.cause;
        if (lent.object && lent.awaited == AWAITS_OTHER)
            lent.object =
                lent_objects_add(&sleeps->lent, sleeps->dict, sleep->thread, lent.stack,
                                 lent.object, sleeper->latest.seen_ns, sleeper->period_ns);
        offer(map_put(&sleeps->stand_ins, sleep->thread, length_class, ANY_CONTEXT), sleeper, lent);
        offer(map_put(&sleeps->stand_ins, sleep->thread, length_class, context), sleeper, lent);
        return;
    }
    bool is_visible = ns >= VISIBLE_NS;
    struct stand_in *like = nearest_stand_in(sleeps, sleep->thread, length_class, context,
                                             is_visible ? 1 : NEAR_CLASSES);
    struct stand_in *any = is_visible ? nearest_stand_in(sleeps, sleep->thread, length_class,
                                                         ANY_CONTEXT, NEAR_CLASSES)
                                      : NULL;
    struct stand_in *other = spend(any, sleeper, ns) ? any : NULL;
    other = spend(like, sleeper, ns) ? like : other;
    sleeps->is_estimate = other;
    if (other)
        sleeps->cause = borrow(sleeps, other, sleep);
}

static void note_past(struct sleeper *sleeper, const struct thread_interval *interval) {
    uint64_t ns = interval->end_ns - interval->start_ns;
    if (interval->activity == ACTIVITY_SLEEPING) {
        sleeper->slept_ns = ns;
        sleeper->ran_ns = 0;
    } else if (interval->activity == ACTIVITY_RUNNING) {
        sleeper->ran_ns += ns;
    }
}

/* Whether a stack that the kernel took passes through the same call as one that was seen. */
static bool extends(const struct dict *dict, stack_id stack, stack_id seen) {
    stack_id caller = dict_stack_parent(dict, seen);
    while (stack > caller)
        stack = dict_stack_parent(dict, stack);
    return stack == caller;
}

static void explain(struct sleeps *sleeps, struct thread_interval *interval) {
    sleeps->cause = (struct cause){0};
    sleeps->is_estimate = false;
    if (interval->activity == ACTIVITY_SLEEPING && sleeps->threads[interval->thread].period_ns)
        find_cause(sleeps, interval);
    note_past(&sleeps->threads[interval->thread], interval);
    if (!interval->stack) {
        interval->stack = sleeps->cause.stack;
        return;
    }
    if (sleeps->is_estimate && !extends(sleeps->dict, interval->stack, sleeps->cause.stack))
        sleeps->cause = (struct cause){0};
    sleeps->cause.stack = interval->stack;
    sleeps->is_estimate = false;
}

bool sleeps_feed(struct sleeps *sleeps, const struct batch *batch, const struct record *record,
                 struct thread_interval *ret) {
    struct sleeper *sleeper = &sleeps->threads[record->thread];
    if (record->kind == RECORD_BLOCKED) {
        add_sighting(sleeps, batch, record);
        return false;
    }
    bool has_ended = thread_states_feed(sleeps->states, record, ret);
    if (has_ended)
        explain(sleeps, ret);
    if (record->kind == RECORD_SAMPLE) {
        sleeper->sample_ns = record->time_ns;
        sleeper->sample_stack = record->stack;
    } else if (KIND(record->kind) & KINDS_SWITCH) {
        if (sleeper->is_seen)
            sleeper->woke_ns = record->time_ns;
        sleeper->switch_ns = record->time_ns;
        sleeper->is_awake = record->kind == RECORD_SWITCH_IN || record->state == STATE_RUNNABLE;
        sleeper->is_seen = false;
    }
    return has_ended;
}

bool sleeps_finish(struct sleeps *sleeps, struct thread_interval *ret) {
    bool has_ended = thread_states_finish(sleeps->states, ret);
    if (has_ended)
        explain(sleeps, ret);
    return has_ended;
}

const struct cause *sleeps_cause(const struct sleeps *sleeps) {
    return &sleeps->cause;
}

bool sleeps_is_estimate(const struct sleeps *sleeps) {
    return sleeps->is_estimate;
}

const struct sighted_sleep *sleeps_current(const struct sleeps *sleeps, thread_id thread) {
    return sleeps->threads[thread].is_seen ? &sleeps->threads[thread].latest : NULL;
}

const struct thread_states *sleeps_states(const struct sleeps *sleeps) {
    return sleeps->states;
}
