/* Which threads are asleep, by the kernel's switch records, and which of them to look at when.
 *
 * A sleep is read once at most. Sleeps that are too brief or too many for that are sampled, and the
 * error that matters is a share of the whole recording. So looks grow rarer as it grows longer, as
 * a thread keeps being found at one place, and as more threads are found at that place. The clock
 * ticks quickly only while much sleep goes unseen.
 *
 * A lone tick would not find all brief sleeps alike: it can itself end a timer's sleep early, and
 * is delayed by a thread that runs. So ticks come in bursts, which see nearly every sleep in them.
 *
 * Makes no system call. Not thread-safe. */
#pragma once
#include "perfabi/record.h"

struct sleeper {
    int32_t key; /* the tid */
    int32_t pid;
    bool is_alive, is_listed;
    bool is_asleep;         /* and there is more to learn of this sleep */
    bool is_seen;           /* in this sleep */
    uint8_t refusals;       /* in a row */
    uint32_t switches;      /* changes whenever the thread may have run */
    uint32_t place;         /* where it was last seen */
    uint32_t stack, streak; /* its last that is known, and how often in a row it was that */
    uint64_t switch_ns;     /* of its last switch */
    uint64_t stretch_ns;    /* from the start of its last sleep that has ended */
    uint64_t seen_ns;       /* of its last sighting */
    uint64_t due_ns;        /* of its next look */
    uint64_t recheck_ns;    /* or of the next at a sleep that was seen */
    uint64_t period_ns;
    uint64_t longest_ns; /* of its sleeps that were seen */
    uint64_t burst;      /* the last in which it was due */
    struct {
        uint64_t window, ns;
        uint64_t visible_ns, visible_count; /* those long enough to be seen */
    } missed;                               /* its recent sleeps that were not */
};

struct sleeping_place {
    uint32_t key;
    uint32_t threads; /* that were last seen there */
    uint64_t window;  /* when one was */
};

struct sleepers_demand {
    uint64_t tick_ns;  /* the shortest mean that any thread calls for; 0 if none does */
    uint64_t sleep_ns; /* the mean length of that thread's unseen sleeps; 0 if too brief to see */
    uint32_t places;
};

/* Set `start_ns` and zero the rest. */
struct sleepers {
    uint64_t start_ns;
    MAP(struct sleeper) threads;
    u32_list listed; /* indexes of those that may need a look */
    MAP(struct sleeping_place) places;
    uint64_t window;                   /* the number of the current stretch of time */
    struct sleepers_demand demands[2]; /* of this window and the one before */
    uint64_t burst, ticks_left, spacing_ns, pause_ns;
    uint64_t alert_tick_ns, alert_until_ns;
    bool has_brief_phases; /* the start of the next must not be missed by much */
    uint64_t random;
};

void sleepers_deinit(struct sleepers *sleepers);

/* Takes any record. Those of different CPUs may come out of order. */
void sleepers_follow(struct sleepers *sleepers, const struct perf_record *record);
/* A thread that was there before the recording, and may be asleep. */
void sleepers_adopt(struct sleepers *sleepers, int32_t pid, int32_t tid);

/* Appends the tids to look at now. */
void sleepers_choose(struct sleepers *sleepers, uint64_t now_ns, u32_list *ret);
/* It was seen at `place`, a hash. With `may_change`, the same sleep is looked at again. */
void sleepers_saw(struct sleepers *sleepers, struct sleeper *sleeper, uint32_t place,
                  bool may_change, uint64_t now_ns);
/* It could not be read. True when that is to be believed: an exit or an exec refuses briefly. */
bool sleepers_refused(struct sleeper *sleeper, uint64_t now_ns);

/* How long to wait before the next choice. It varies at random, so that no rhythm can hide. */
uint64_t sleepers_next_tick_ns(struct sleepers *sleepers, uint64_t now_ns);
