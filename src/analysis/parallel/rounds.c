#include "analysis/parallel/rounds.h"

#include <math.h>

#include "analysis/query/scan.h"
#include "model/origins.h"

#define UNEVEN_RATIO 1.15 /* of a round's most work to its mean */
/* A member that must wait for a CPU starts late, and so seems to end a round in the middle. */
#define SHORTEST_DELAY_SECONDS 0.005
#define LONGEST_DELAY_SECONDS 0.025

enum {
    LONG_WAIT_SAMPLES = 4,
    MOST_ROUNDS = 1 << 19, /* of all teams together */
};

struct watch {
    uint64_t worked_ns; /* its last sample of work */
    stack_id wait;
    bool has_waited;
};

/* The earliest end of a wait in a stretch of time. */
struct meeting {
    struct {
        uint32_t team, stretch;
    } key;
    struct round round;
};

typedef MAP(struct meeting) meeting_map;

static int compare_rounds(const void *left, const void *right) {
    const struct round *a = left, *b = right;
    return a->team != b->team ? COMPARE(a->team, b->team) : COMPARE(a->end_ns, b->end_ns);
}

static struct error *find_meetings(const struct phase_samples *samples, const uint32_t *teams,
                                   enum category runtime, uint64_t long_ns, meeting_map *ret) {
    struct run *run = samples->run;
    AUTO_FREE struct watch *watches = xcalloc(run->dict->threads.count, sizeof *watches);
    uint32_t sleeps = runtime == CATEGORY_OMP ? KIND(RECORD_SWITCH_OUT) | KIND(RECORD_BLOCKED) : 0;
    struct scan scan = scan_begin(run, KIND(RECORD_SAMPLE) | sleeps, 0);
    scan_each (record, &scan) {
        struct watch *watch = &watches[record->thread];
        if (record->kind == RECORD_SWITCH_OUT) {
            watch->has_waited |= record->state == STATE_SLEEPING;
        } else if (record->kind ==
                   RECORD_BLOCKED) { /* a sleep in the program's code is no meeting */
            watch->has_waited &=
                !record->stack || samples->breakdown->owners[record->stack].category == runtime;
        } else if (!teams[record->thread] || !phase_sample_seconds(samples, record)) {
            continue;
        } else if (samples->breakdown->owners[record->stack].category == runtime) {
            watch->wait = record->stack;
            watch->has_waited = true;
        } else {
            if (watch->has_waited && record->time_ns >= watch->worked_ns + long_ns) {
                struct round round = {record->time_ns, teams[record->thread], watch->wait};
                struct meeting *meeting =
                    map_put(ret, round.team, (uint32_t)(round.end_ns / long_ns));
                if (!meeting->round.team || round.end_ns < meeting->round.end_ns)
                    meeting->round = round;
            }
            *watch = (struct watch){record->time_ns};
        }
    }
    return scan_end(&scan);
}

struct error *rounds_init(struct rounds *rounds, const struct phase_samples *samples,
                          const uint32_t *teams, enum category runtime) {
    const struct run *run = samples->run;
    *rounds = (struct rounds){.period_seconds = samples->period_seconds,
                              .least_seconds = samples->is_crowded ? LONGEST_DELAY_SECONDS
                                                                   : SHORTEST_DELAY_SECONDS};
    if (origins_any_has(run->dict, ORIGIN_UNTIMED))
        return NULL;
    AUTO(map_free) MAP(struct { uint32_t key; }) known = {0};
    for (thread_id thread = 0; thread < run->dict->threads.count; thread++)
        map_put(&known, teams[thread]);
    uint64_t long_ns = MAX((uint64_t)(LONG_WAIT_SAMPLES * 1e9 * samples->period_seconds),
                           (run->end_ns - run->start_ns) / MOST_ROUNDS * known.count + 1);
    AUTO(map_free) meeting_map meetings = {0};
    TRY(find_meetings(samples, teams, runtime, long_ns, &meetings));
    if (!meetings.count)
        return NULL;
    vec_each (meeting, &meetings)
        vec_push(&rounds->list, meeting->round);
    vec_each (team, &known)
        vec_push(&rounds->list, (struct round){UINT64_MAX, team->key});
    vec_sort(&rounds->list, compare_rounds);
    /* The members of one meeting are not all sampled at once. */
    size_t kept = 0;
    vec_each (round, &rounds->list) {
        const struct round *last = &rounds->list.at[kept ? kept - 1 : 0];
        if (!kept || last->team != round->team || round->end_ns - last->end_ns >= long_ns)
            rounds->list.at[kept++] = *round;
    }
    rounds->list.count = kept;
    return NULL;
}

void rounds_deinit(struct rounds *rounds) {
    vec_each (member, &rounds->members)
        vec_free(&member->parts);
    vec_free(&rounds->members);
    vec_free(&rounds->list);
    map_free(&rounds->works);
}

uint32_t rounds_find(const struct rounds *rounds, uint32_t team, uint64_t time_ns) {
    struct round now = {time_ns, team};
    return (uint32_t)count_not_above(&now, rounds->list.at, rounds->list.count - 1, sizeof now,
                                     compare_rounds);
}

static void end_round(struct rounds *rounds, struct round_member *member) {
    vec_each (part, &member->parts) {
        struct round_work *work = map_put(&rounds->works, member->round, part->phase);
        work->least = work->members++ ? MIN(work->least, part->seconds) : part->seconds;
        work->most = MAX(work->most, part->seconds);
        work->sum += part->seconds;
    }
    member->parts.count = 0;
}

void rounds_add_work(struct rounds *rounds, uint32_t round, uint32_t member, uint32_t phase,
                     double seconds) {
    vec_extend(&rounds->members, member + 1);
    struct round_member *own = &rounds->members.at[member];
    if (own->round != round)
        end_round(rounds, own);
    own->round = round;
    for (size_t i = own->parts.count; i--;) {
        if (own->parts.at[i].phase == phase) {
            own->parts.at[i].seconds += seconds;
            return;
        }
    }
    vec_push(&own->parts, (struct round_part){phase, seconds});
}

double *rounds_imbalance(struct rounds *rounds, const phase_list *phases) {
    vec_each (member, &rounds->members)
        end_round(rounds, member);
    double *seconds = xcalloc(phases->count, sizeof *seconds);
    vec_each (work, &rounds->works) {
        uint32_t members = MAX(phases->at[work->key.phase].members, 1);
        double mean = work->sum / members, least = work->members < members ? 0 : work->least;
        /* Phases that alternate within a round share its samples by chance. */
        double period = rounds->period_seconds;
        double noise = MAX(2 + phase_noise_of_most(members),
                           2 * phase_noise_of_most(members) * sqrt(mean / period));
        if (work->most >= UNEVEN_RATIO * mean &&
            work->most - least >= MAX(noise * period, rounds->least_seconds))
            seconds[work->key.phase] += work->most - mean;
    }
    return seconds;
}
