/* What one turn of a loop hands to the next, through registers or memory: the circles of
 * instructions that each wait for the one before. Counters and pointers that only step are left
 * out. Latencies are round figures for processors since about 2015. */
#pragma once
#include "analysis/code/turn.h"

struct chain {
    double cycles;     /* a turn */
    u32_list members;  /* instructions */
    bool is_reduction; /* a sum, product or extreme that nothing reads before the loop ends */
    bool is_extreme, is_float, is_vector;
    bool passes_memory; /* it is stored and loaded again */
    bool chases;        /* a load gives the address of the next */
    bool divides;
};

struct chains {
    struct chain longest; /* all zeroes if there is none */
    uint32_t reductions, float_reductions, recurrences;
    bool reuses_loads; /* it keeps a value for the next turn, though not in a circle */
};

void chains_init(struct chains *chains, const struct hot_function *function,
                 const struct turn *turn, struct motions *motions);
void chains_deinit(struct chains *chains);
