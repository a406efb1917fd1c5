#include "analysis/sched/thread_states.h"

struct track {
    struct thread_interval open; /* has no end yet */
    bool begun, exited, seen_running;
};

struct cpu_loss {
    struct {
        origin_id origin;
        uint32_t cpu; /* NO_CPU stands for any */
    } key;
    uint64_t time_ns; /* of the latest */
};

struct thread_states {
    const struct dict *dict;
    struct track *tracks; /* by thread id */
    MAP(struct cpu_loss) losses;
    thread_id latest;   /* of the last record that named one: a loss belongs to its origin */
    thread_id finished; /* tracks before this one have been drained */
};

struct thread_states *thread_states_create(const struct dict *dict) {
    struct thread_states *states = xcalloc(1, sizeof *states);
    states->dict = dict;
    states->tracks = xcalloc(dict->threads.count, sizeof *states->tracks);
    return states;
}

void thread_states_destroy(struct thread_states *states) {
    if (!states)
        return;
    map_free(&states->losses);
    free(states->tracks);
    free(states);
}

static origin_id origin_of(const struct thread_states *states, thread_id thread) {
    return dict_thread_process(states->dict, thread)->origin;
}

/* A running thread's switches are all on its own CPU. Any CPU may have run one that is off. */
static bool spans_loss(const struct thread_states *states, const struct thread_interval *interval) {
    if (!states->losses.count)
        return false;
    uint32_t cpu = interval->activity == ACTIVITY_RUNNING ? interval->cpu : NO_CPU;
    const struct cpu_loss *loss =
        map_get(&states->losses, origin_of(states, interval->thread), cpu);
    return loss && loss->time_ns > interval->start_ns;
}

static void note_loss(struct thread_states *states, const struct record *loss) {
    origin_id origin = origin_of(states, states->latest);
    map_put(&states->losses, origin, loss->cpu)->time_ns = loss->time_ns;
    map_put(&states->losses, origin, NO_CPU)->time_ns = loss->time_ns;
}

/* Opens the interval before a thread's first record, unless it has had one. */
static struct track *begin(struct thread_states *states, thread_id id, enum activity activity,
                           uint32_t cpu) {
    struct track *track = &states->tracks[id];
    if (track->begun)
        return track;
    const struct thread *thread = &states->dict->threads.at[id];
    uint64_t origin_start_ns = states->dict->origins.at[origin_of(states, id)].start_ns;
    track->begun = true;
    track->open = (struct thread_interval){
        .start_ns = MAX(thread->start_ns, origin_start_ns),
        .thread = id,
        .comm = thread->name,
        .activity = activity,
        .state = activity == ACTIVITY_RUNNABLE ? STATE_RUNNABLE : STATE_SLEEPING,
        .cpu = cpu,
        .cut = thread->start_ns <= origin_start_ns,
    };
    return track;
}

/* A thread that was born during the recording waits for a CPU. An older one is taken to sleep. */
static struct track *begin_off_cpu(struct thread_states *states, thread_id thread) {
    bool newborn = states->dict->threads.at[thread].start_ns >
                   states->dict->origins.at[origin_of(states, thread)].start_ns;
    return begin(states, thread, newborn ? ACTIVITY_RUNNABLE : ACTIVITY_SLEEPING, NO_CPU);
}

/* Ends the open interval and starts the next as a copy of it. */
static bool advance(struct thread_states *states, struct track *track, uint64_t time_ns,
                    bool plausible, struct thread_interval *ret) {
    *ret = track->open;
    ret->end_ns = MAX(time_ns, ret->start_ns);
    if (!plausible || spans_loss(states, ret))
        ret->activity = ACTIVITY_UNKNOWN;
    track->open.start_ns = ret->end_ns;
    track->open.cut = false;
    return !track->exited && ret->end_ns > ret->start_ns;
}

static bool feed_switch(struct thread_states *states, const struct record *record,
                        struct thread_interval *ret) {
    bool in = record->kind == RECORD_SWITCH_IN;
    struct track *track = in ? begin_off_cpu(states, record->thread)
                             : begin(states, record->thread, ACTIVITY_RUNNING, record->cpu);
    bool was_running = track->open.activity == ACTIVITY_RUNNING;
    bool plausible = in ? !was_running : was_running && track->open.cpu == record->cpu;
    bool ended = advance(states, track, record->time_ns, plausible, ret);
    track->open = (struct thread_interval){.start_ns = ret->end_ns,
                                           .thread = record->thread,
                                           .comm = record->comm,
                                           .activity = ACTIVITY_RUNNING,
                                           .cpu = record->cpu};
    track->exited = !in && record->state == STATE_EXITED;
    if (!in) {
        ret->comm = record->comm;
        track->open.state = record->state;
        track->open.stack = record->stack;
        track->open.activity =
            record->state == STATE_RUNNABLE ? ACTIVITY_RUNNABLE : ACTIVITY_SLEEPING;
    }
    return ended;
}

static bool is_followed(const struct thread_states *states, thread_id thread) {
    return thread && !dict_thread_is_idle(states->dict, thread);
}

/* The kernel also wakes threads that have not left their CPU yet, which changes nothing. */
static bool feed_wakeup(struct thread_states *states, const struct record *record,
                        struct thread_interval *ret) {
    if (!is_followed(states, record->woken))
        return false;
    struct track *track = begin_off_cpu(states, record->woken);
    if (track->open.activity != ACTIVITY_SLEEPING)
        return false;
    track->open.woken = true;
    track->open.waker = record->thread;
    track->open.waker_stack = record->stack;
    bool ended = advance(states, track, record->time_ns, true, ret);
    track->open.activity = ACTIVITY_RUNNABLE;
    return ended;
}

bool thread_states_feed(struct thread_states *states, const struct record *record,
                        struct thread_interval *ret) {
    if (record->thread)
        states->latest = record->thread;
    if (record->kind == RECORD_LOSS) {
        note_loss(states, record);
        return false;
    }
    if (record->kind == RECORD_WAKEUP)
        return feed_wakeup(states, record, ret);
    if (!is_followed(states, record->thread))
        return false;
    if (KIND(record->kind) & KINDS_SWITCH)
        return feed_switch(states, record, ret);
    /* Without switch records, a sample says nothing about the time around it. */
    if (!states->tracks[record->thread].begun &&
        states->dict->origins.at[origin_of(states, record->thread)].flags &
            (ORIGIN_SWITCHES | ORIGIN_CPU_SWITCHES))
        begin(states, record->thread, ACTIVITY_RUNNING, record->cpu);
    return false;
}

static bool finish_thread(struct thread_states *states, thread_id thread,
                          struct thread_interval *ret) {
    const struct origin *origin = &states->dict->origins.at[origin_of(states, thread)];
    struct track *track = &states->tracks[thread];
    if (!track->begun && !(origin->flags & ORIGIN_SWITCHES))
        return false;
    begin(states, thread, track->seen_running ? ACTIVITY_RUNNING : ACTIVITY_SLEEPING, NO_CPU);
    uint64_t exit_ns = states->dict->threads.at[thread].end_ns;
    track->open.cut |= !exit_ns;
    return advance(states, track, exit_ns ? exit_ns : origin->end_ns, true, ret);
}

bool thread_states_finish(struct thread_states *states, struct thread_interval *ret) {
    while (states->finished < states->dict->threads.count) {
        thread_id thread = states->finished++;
        if (is_followed(states, thread) && finish_thread(states, thread, ret))
            return true;
    }
    return false;
}

void thread_states_saw_running(struct thread_states *states, thread_id thread) {
    states->tracks[thread].seen_running = true;
}

uint64_t thread_states_running_ns(const struct thread_states *states, thread_id thread,
                                  uint64_t now_ns) {
    const struct track *track = &states->tracks[thread];
    bool running = track->begun && track->open.activity == ACTIVITY_RUNNING &&
                   now_ns > track->open.start_ns && !spans_loss(states, &track->open);
    return running ? now_ns - track->open.start_ns : 0;
}
