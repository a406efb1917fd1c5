#include "capture/waits/sleepers.h"

#include "base/clock.h"

enum {
    LOOKS_PER_AGE = 1500, /* at a thread that keeps changing its place */
    IDLE_TICKS_PER_AGE = 40,
    STREAK_PER_PERIOD = 16, /* so many like sightings lengthen the period by its base */
    STREAK_STRETCH_LIMIT = 8,
    LARGE_CROWD = 32,
    POSTPONED_PERIODS = 16,
    PLACES_AT_FULL_RATE = 8,
    URGENCY = 5, /* with a fifth of a thread's time unseen, the clock ticks at its period */
    UNUSUAL_PERIODS = 16,
    REFUSALS_BELIEVED = 2,
    WEIGHTY_PER_AGE = 200,
    ALERT_TICKS = 64,
    ALERT_TICKS_PER_WINDOW = 16,
    BURST_TICKS = 24,
    TICKS_PER_SLEEP = 5,
    BURST_RATE = 5, /* times as many ticks as lone ones, since many find nothing new */
};

static const uint64_t shortest_period_ns = 700 * NS_PER_US, longest_period_ns = 20 * NS_PER_MS;
static const uint64_t shortest_spacing_ns = 30 * NS_PER_US;
static const uint64_t longest_tick_ns = 100 * NS_PER_MS, window_ns = 64 * NS_PER_MS;
/* With nothing to look for, the clock ticks as if the recording were at least this long. */
static const uint64_t least_age_ns = 120 * NS_PER_MS;

void sleepers_deinit(struct sleepers *sleepers) {
    map_free(&sleepers->threads);
    map_free(&sleepers->places);
    vec_free(&sleepers->listed);
}

static uint64_t since(uint64_t then_ns, uint64_t now_ns) {
    return now_ns - MIN(then_ns, now_ns);
}

static uint64_t base_period_ns(const struct sleepers *sleepers, uint64_t now_ns) {
    uint64_t period_ns = since(sleepers->start_ns, now_ns) / LOOKS_PER_AGE;
    return MIN(MAX(period_ns, shortest_period_ns), longest_period_ns);
}

/* Between a half and one and a half times as long. */
static uint64_t jitter(struct sleepers *sleepers, uint64_t ns) {
    sleepers->random = sleepers->random * 6364136223846793005 + 1442695040888963407;
    return ns / 2 + (ns * (sleepers->random >> 54) >> 10);
}

static void advance_window(struct sleepers *sleepers, uint64_t now_ns) {
    uint64_t window = 1 + since(sleepers->start_ns, now_ns) / window_ns;
    if (window <= sleepers->window)
        return;
    sleepers->demands[1] = sleepers->demands[0];
    sleepers->demands[0] = (struct sleepers_demand){0};
    sleepers->window = window;
}

/* So much sleep weighs enough to be worth seeing, so for a while the clock stays fast enough to
 * notice the next such. */
static void stay_alert(struct sleepers *sleepers, uint64_t slept_ns, uint64_t tick_ns,
                       uint64_t now_ns) {
    if (slept_ns < MAX(since(sleepers->start_ns, now_ns), least_age_ns) / WEIGHTY_PER_AGE ||
        (now_ns < sleepers->alert_until_ns && tick_ns > sleepers->alert_tick_ns * 3 / 2))
        return;
    sleepers->alert_tick_ns = tick_ns;
    sleepers->alert_until_ns = now_ns + ALERT_TICKS * tick_ns;
}

static void note_missed(struct sleepers *sleepers, struct sleeper *sleeper, uint64_t ns,
                        uint64_t now_ns) {
    advance_window(sleepers, now_ns);
    if (sleeper->missed.window != sleepers->window)
        sleeper->missed = (typeof(sleeper->missed)){sleepers->window};
    sleeper->missed.ns += ns + 1;
    if (ns >= 2 * shortest_spacing_ns) {
        sleeper->missed.visible_ns += ns;
        sleeper->missed.visible_count++;
    }
    uint64_t period_ns = MAX(sleeper->period_ns, base_period_ns(sleepers, now_ns));
    uint64_t tick_ns = MAX(period_ns, period_ns * window_ns / (URGENCY * sleeper->missed.ns));
    stay_alert(sleepers, sleeper->missed.visible_ns,
               MAX(window_ns / ALERT_TICKS_PER_WINDOW, period_ns), now_ns);
    sleepers->has_brief_phases |= sleeper->missed.visible_count > BURST_TICKS;
    struct sleepers_demand *demand = &sleepers->demands[0];
    if (!demand->tick_ns || tick_ns <= demand->tick_ns) {
        demand->tick_ns = tick_ns;
        demand->sleep_ns = sleeper->missed.visible_ns / MAX(sleeper->missed.visible_count, 1);
    }
}

/* Brief sleeps after a long sleep or turn may be a new phase, whatever the thread did before. */
static void note_change(struct sleepers *sleepers, struct sleeper *sleeper, uint64_t slept_ns) {
    const struct sleeping_place *place = map_get(&sleepers->places, sleeper->place);
    if (sleeper->stretch_ns > UNUSUAL_PERIODS * MAX(slept_ns, shortest_period_ns) &&
        !(place && place->threads > LARGE_CROWD))
        sleeper->due_ns = sleeper->period_ns = sleeper->streak = 0;
}

static void fall_asleep(struct sleepers *sleepers, struct sleeper *sleeper) {
    sleeper->is_asleep = true;
    if (!sleeper->is_listed)
        vec_push(&sleepers->listed, map_index(&sleepers->threads, sleeper));
    sleeper->is_listed = true;
}

static void follow_switch(struct sleepers *sleepers, const struct perf_record *record) {
    struct sleeper *sleeper = map_put(&sleepers->threads, record->tid);
    sleeper->pid = record->pid;
    sleeper->switches++;
    if (record->time_ns < sleeper->switch_ns)
        return;
    bool is_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    uint64_t slept_ns = record->time_ns - sleeper->switch_ns;
    if (!is_out && (sleeper->is_seen || sleeper->is_asleep)) {
        note_change(sleepers, sleeper, slept_ns);
        stay_alert(sleepers, slept_ns, MAX(slept_ns / 2, sleeper->period_ns), record->time_ns);
        sleeper->stretch_ns = 0;
    }
    if (sleeper->switch_ns)
        sleeper->stretch_ns += slept_ns;
    if (sleeper->is_seen) {
        sleeper->longest_ns = MAX(sleeper->longest_ns, slept_ns);
    } else if (sleeper->is_asleep && !is_out && sleeper->refusals < REFUSALS_BELIEVED &&
               sleeper->due_ns < record->time_ns + window_ns) {
        note_missed(sleepers, sleeper, slept_ns, record->time_ns);
    }
    sleeper->switch_ns = record->time_ns;
    sleeper->is_alive = true;
    sleeper->is_asleep = sleeper->is_seen = false;
    if (is_out && !(record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT))
        fall_asleep(sleepers, sleeper);
}

static void leave_place(struct sleepers *sleepers, struct sleeper *sleeper) {
    if (sleeper->place)
        map_put(&sleepers->places, sleeper->place)->threads--;
    sleeper->place = 0;
}

/* After a fork, an exec or an exit, nothing that was learnt of the tid holds. */
static void start_afresh(struct sleepers *sleepers, const struct perf_record *record) {
    struct sleeper *sleeper = map_put(&sleepers->threads, record->tid);
    leave_place(sleepers, sleeper);
    sleeper->pid = record->pid;
    sleeper->switches++;
    sleeper->refusals = sleeper->streak = 0;
    sleeper->due_ns = sleeper->period_ns = sleeper->longest_ns = 0;
    if (record->time_ns < sleeper->switch_ns)
        return;
    sleeper->switch_ns = record->time_ns;
    sleeper->is_alive = record->type != PERF_RECORD_EXIT;
    sleeper->is_asleep = sleeper->is_seen = false;
}

void sleepers_follow(struct sleepers *sleepers, const struct perf_record *record) {
    if (record->type == PERF_RECORD_LOST) {
        vec_each (sleeper, &sleepers->threads) {
            sleeper->switches++;
            sleeper->is_seen = false;
            if (sleeper->is_alive)
                fall_asleep(sleepers, sleeper);
        }
    } else if (record->tid <= 0) {
        return;
    } else if (record->type == PERF_RECORD_SWITCH) {
        follow_switch(sleepers, record);
    } else if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT ||
               (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC)) {
        start_afresh(sleepers, record);
    }
}

void sleepers_adopt(struct sleepers *sleepers, int32_t pid, int32_t tid) {
    struct sleeper *sleeper = map_put(&sleepers->threads, tid);
    if (sleeper->switches)
        return;
    *sleeper = (struct sleeper){tid, pid, .is_alive = true, .switch_ns = sleepers->start_ns};
    fall_asleep(sleepers, sleeper);
}

/* A sleep that is far longer than the thread's others is news, however common its place. */
static bool is_due(const struct sleeper *sleeper, uint64_t base_ns, uint64_t now_ns) {
    if (sleeper->is_seen)
        return now_ns >= sleeper->recheck_ns;
    return now_ns >= sleeper->due_ns ||
           (!sleeper->refusals && since(sleeper->switch_ns, now_ns) >
                                      MAX(3 * sleeper->longest_ns, UNUSUAL_PERIODS * base_ns));
}

static uint64_t crowd_factor(uint64_t threads) {
    return threads * (1 + threads / LARGE_CROWD);
}

/* The first of a crowd to be seen did not know how many would join them. */
static void postpone(const struct sleepers *sleepers, struct sleeper *sleeper, uint64_t base_ns) {
    const struct sleeping_place *place = map_get(&sleepers->places, sleeper->place);
    if (place && place->threads > LARGE_CROWD)
        sleeper->due_ns =
            MAX(sleeper->due_ns, sleeper->seen_ns + MIN(base_ns * crowd_factor(place->threads) / 2,
                                                        POSTPONED_PERIODS * sleeper->period_ns));
}

void sleepers_choose(struct sleepers *sleepers, uint64_t now_ns, u32_list *ret) {
    uint64_t base_ns = base_period_ns(sleepers, now_ns);
    size_t kept = 0;
    vec_each (index, &sleepers->listed) {
        struct sleeper *sleeper = &sleepers->threads.at[*index];
        sleeper->is_listed = sleeper->is_asleep && sleeper->refusals < REFUSALS_BELIEVED;
        if (!sleeper->is_listed)
            continue;
        sleepers->listed.at[kept++] = *index;
        if (now_ns >= sleeper->due_ns)
            postpone(sleepers, sleeper, base_ns);
        if (is_due(sleeper, base_ns, now_ns))
            sleeper->burst = sleepers->burst;
        else if (sleeper->is_seen)
            continue;
        if (sleeper->burst == sleepers->burst)
            vec_push(ret, (uint32_t)sleeper->key);
    }
    sleepers->listed.count = kept;
}

/* Returns how many threads were last seen there. */
static uint64_t enter_place(struct sleepers *sleepers, struct sleeper *sleeper, uint32_t key) {
    bool stays = sleeper->place == key;
    if (!stays)
        leave_place(sleepers, sleeper);
    struct sleeping_place *place = map_put(&sleepers->places, key);
    place->threads += !stays;
    sleepers->demands[0].places += place->window != sleepers->window;
    place->window = sleepers->window;
    sleeper->place = key;
    return place->threads;
}

void sleepers_saw(struct sleepers *sleepers, struct sleeper *sleeper, uint32_t place,
                  bool may_change, uint64_t now_ns) {
    advance_window(sleepers, now_ns);
    uint64_t crowd = enter_place(sleepers, sleeper, place | 1);
    uint64_t places = MAX(sleepers->demands[0].places, sleepers->demands[1].places);
    uint64_t period_ns = base_period_ns(sleepers, now_ns);
    period_ns = period_ns * MAX(places, PLACES_AT_FULL_RATE) / PLACES_AT_FULL_RATE;
    period_ns *= MAX(crowd_factor(crowd),
                     MIN(1 + sleeper->streak / STREAK_PER_PERIOD, STREAK_STRETCH_LIMIT));
    sleeper->period_ns = period_ns;
    sleeper->refusals = 0;
    sleeper->is_seen = true;
    sleeper->seen_ns = now_ns;
    sleeper->due_ns =
        MAX(sleeper->due_ns, now_ns - shortest_period_ns / 2) + jitter(sleepers, period_ns);
    sleeper->recheck_ns = now_ns + period_ns + since(sleeper->switch_ns, now_ns);
    sleeper->is_asleep = may_change;
}

bool sleepers_refused(struct sleeper *sleeper, uint64_t now_ns) {
    sleeper->due_ns = now_ns + longest_period_ns;
    return ++sleeper->refusals == REFUSALS_BELIEVED;
}

uint64_t sleepers_next_tick_ns(struct sleepers *sleepers, uint64_t now_ns) {
    if (sleepers->ticks_left) {
        sleepers->ticks_left--;
        return jitter(sleepers, sleepers->spacing_ns);
    }
    advance_window(sleepers, now_ns);
    uint64_t age_ns = MAX(since(sleepers->start_ns, now_ns), least_age_ns);
    uint64_t idle_ns = age_ns / IDLE_TICKS_PER_AGE / (sleepers->has_brief_phases ? 3 : 1);
    struct sleepers_demand most = {MIN(idle_ns, longest_tick_ns)};
    if (now_ns < sleepers->alert_until_ns)
        most.tick_ns = MIN(most.tick_ns, sleepers->alert_tick_ns);
    for (size_t i = 0; i < COUNT_OF(sleepers->demands); i++)
        if (sleepers->demands[i].tick_ns && sleepers->demands[i].tick_ns < most.tick_ns)
            most = sleepers->demands[i];
    sleepers->burst++;
    sleepers->pause_ns = MAX(most.tick_ns, shortest_period_ns);
    sleepers->spacing_ns = MAX(most.sleep_ns / TICKS_PER_SLEEP, shortest_spacing_ns);
    uint64_t mean_ns = sleepers->pause_ns / BURST_RATE;
    if (most.sleep_ns && sleepers->spacing_ns < mean_ns &&
        BURST_TICKS * mean_ns < longest_tick_ns) {
        sleepers->ticks_left = BURST_TICKS;
        sleepers->pause_ns = BURST_TICKS * (mean_ns - sleepers->spacing_ns) + mean_ns;
    } else if (most.sleep_ns && sleepers->spacing_ns >= mean_ns) {
        sleepers->pause_ns = MIN(sleepers->pause_ns, sleepers->spacing_ns);
    }
    return jitter(sleepers, sleepers->pause_ns);
}
