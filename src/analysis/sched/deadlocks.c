#include "analysis/sched/deadlocks.h"

#include "base/clock.h"

enum {
    LONGEST_CYCLE = 1024,
};

/* A thread that is killed wakes to die. */
static const uint64_t dying_ns = 100 * NS_PER_MS, shortest_ns = 50 * NS_PER_MS;

void deadlocks_deinit(struct deadlocks *deadlocks) {
    vec_each (deadlock, &deadlocks->all)
        vec_free(&deadlock->links);
    vec_free(&deadlocks->all);
    vec_free(&deadlocks->of_thread);
}

static const struct sighted_sleep *endless_wait(const struct sleeps *sleeps, thread_id thread) {
    const struct sighted_sleep *sleep = sleeps_current(sleeps, thread);
    return sleep && !sleep->has_timeout && sleep->cause.holder &&
                   (sleep->cause.awaited == AWAITS_MUTEX || sleep->cause.awaited == AWAITS_THREAD)
               ? sleep
               : NULL;
}

static bool is_in_cycle(const struct sleeps *sleeps, thread_id first, uint64_t *start_ns) {
    uint64_t earliest_look_ns = UINT64_MAX;
    thread_id thread = first;
    for (size_t length = 0; length < LONGEST_CYCLE; length++) {
        const struct sighted_sleep *sleep = endless_wait(sleeps, thread);
        if (!sleep)
            return false;
        *start_ns = MAX(*start_ns, sleep->start_ns);
        earliest_look_ns = MIN(earliest_look_ns, sleep->seen_ns);
        thread = sleep->cause.holder;
        if (thread == first)
            return earliest_look_ns >= *start_ns;
    }
    return false;
}

void deadlocks_look(struct deadlocks *deadlocks, const struct dict *dict,
                    const struct sleeps *sleeps, thread_id thread) {
    vec_extend(&deadlocks->of_thread, dict->threads.count);
    uint32_t known = deadlocks->of_thread.at[thread];
    struct deadlock deadlock = {
        .start_ns = dict->origins.at[dict_thread_process(dict, thread)->origin].start_ns};
    if ((known && !deadlocks->all.at[known - 1].is_void) ||
        !is_in_cycle(sleeps, thread, &deadlock.start_ns))
        return;
    thread_id member = thread;
    do {
        struct cause cause = sleeps_current(sleeps, member)->cause;
        vec_push(&deadlock.links, (struct deadlock_link){member, cause});
        deadlocks->of_thread.at[member] = (uint32_t)deadlocks->all.count + 1;
        member = cause.holder;
    } while (member != thread);
    vec_push(&deadlocks->all, deadlock);
}

void deadlocks_follow(struct deadlocks *deadlocks, const struct dict *dict,
                      const struct thread_interval *interval) {
    if (!deadlocks->all.count || !deadlocks->of_thread.at[interval->thread])
        return;
    struct deadlock *deadlock = &deadlocks->all.at[deadlocks->of_thread.at[interval->thread] - 1];
    uint64_t exit_ns = dict->threads.at[interval->thread].end_ns;
    uint64_t end_ns = dict->origins.at[dict_thread_process(dict, interval->thread)->origin].end_ns;
    bool is_last = exit_ns ? interval->end_ns + dying_ns >= exit_ns : interval->end_ns >= end_ns;
    deadlock->is_void |= !is_last || interval->end_ns < deadlock->start_ns + shortest_ns;
}
