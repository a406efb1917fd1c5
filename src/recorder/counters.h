/* Counting without sampling: each event's total for a target, or for each of its CPUs or threads.
 */
#pragma once
#include "base/strtab.h"
#include "capture/events/event_set.h"
#include "capture/events/kernel.h"
#include "capture/rings/drain.h"

enum count_split {
    SPLIT_NONE,
    SPLIT_CPUS,
    SPLIT_THREADS,
};

struct count {
    struct count_key {
        int32_t who;    /* the CPU or tid; -1 when there is no split */
        uint32_t event; /* the index of the first request with the event's name */
    } key;
    uint64_t value;
    uint64_t enabled_ns, running_ns; /* running is less when it took turns on a counter */
};

typedef MAP(struct count) count_map;

/* The value, scaled up to all of the time that the event was enabled. */
static inline double count_estimate(const struct count *count) {
    bool took_turns = count->running_ns && count->running_ns < count->enabled_ns;
    return (double)count->value *
           (took_turns ? (double)count->enabled_ns / (double)count->running_ns : 1);
}

struct counters;

/* `requests` is borrowed and changed. `cpus` is empty for all. */
MUST_CHECK struct error *counters_create(request_list *requests, const struct target *target,
                                         const struct kernel_support *support,
                                         enum count_split split, const u32_list *cpus,
                                         struct counters **ret);
/* Accepts NULL. */
void counters_destroy(struct counters *counters);

void counters_start(struct counters *counters);
void counters_stop(struct counters *counters);
/* Call counters_pump when this is readable; it is -1 if there is never a need. */
int counters_fd(const struct counters *counters);
void counters_pump(struct counters *counters);

/* Replaces `ret` with the totals so far. A thread that started after the counting did has a count
 * of its own once it ends; until then it is part of the thread that it descends from. */
void counters_read(struct counters *counters, count_map *ret);
const char *counters_thread_name(struct counters *counters, int32_t tid);
/* Whether some threads' counts were lost, and so stay with their ancestors. */
bool counters_lost_threads(const struct counters *counters);
