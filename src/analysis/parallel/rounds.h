/* Tells apart the times that a phase runs, so that members which are slow in turn do not cancel.
 *
 * A wait of several samples ends when the team has met. That moment ends a round, and each member's
 * work is summed by round. Shorter waits cannot be seen, and their rounds run together. */
#pragma once
#include "analysis/parallel/phase.h"

struct round {
    uint64_t end_ns;
    uint32_t team;
    stack_id wait; /* a sample of the wait that ended it; 0 for a sleep, and in a team's last */
};

struct round_part {
    uint32_t phase;
    double seconds;
};

struct round_member {
    uint32_t round;
    VEC(struct round_part) parts;
};

struct round_work {
    struct {
        uint32_t round, phase;
    } key;
    uint32_t members;
    double sum, least, most;
};

struct rounds {
    VEC(struct round) list; /* by team, then by time; empty if no wait was long enough */
    VEC(struct round_member) members;
    MAP(struct round_work) works;
    double period_seconds;
    double least_seconds; /* of a difference between members that counts */
};

/* `teams` is by thread id, with 0 for a thread in none. Its members wait in `runtime`, and for
 * OpenMP also asleep. Deinitialise also on failure. */
MUST_CHECK struct error *rounds_init(struct rounds *rounds, const struct phase_samples *samples,
                                     const uint32_t *teams, enum category runtime);
void rounds_deinit(struct rounds *rounds);

/* The index of the team's round at that time. There must be rounds. */
uint32_t rounds_find(const struct rounds *rounds, uint32_t team, uint64_t time_ns);
/* A member is any small number, and its work comes in the order of time. */
void rounds_add_work(struct rounds *rounds, uint32_t round, uint32_t member, uint32_t phase,
                     double seconds);
/* After the last work. By phase, to be freed: how much longer the slowest member of each round
 * worked than the mean, where that is beyond noise. */
double *rounds_imbalance(struct rounds *rounds, const phase_list *phases);
