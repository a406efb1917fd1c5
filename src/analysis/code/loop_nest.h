/* The loops of a flow graph. A loop is a largest set of blocks that can all reach one another. Its
 * header is the block that a walk from the function's entry meets first, and the loops within it
 * are those that remain without the header. That also holds for loops with several entries. */
#pragma once
#include "analysis/code/flow_graph.h"

#define NO_LOOP UINT32_MAX

enum {
    LOOP_DEPTH_LIMIT = 64 /* deeper ones count as part of the loop around them */
};

struct nested_loop {
    uint32_t header; /* a block */
    uint32_t parent; /* or NO_LOOP */
    uint32_t depth;  /* 1 for an outermost loop */
};

struct loop_nest {
    VEC(struct nested_loop) loops; /* parents before children */
    u32_list loop_of;              /* by block: the innermost loop that holds it, or NO_LOOP */
};

void loop_nest_init(struct loop_nest *nest, const flow_graph *graph);
void loop_nest_deinit(struct loop_nest *nest);

/* Whether `inner`, which may be NO_LOOP, is `loop` or lies within it. */
static inline bool loop_nest_encloses(const struct loop_nest *nest, uint32_t loop, uint32_t inner) {
    while (inner != NO_LOOP && inner > loop)
        inner = nest->loops.at[inner].parent;
    return inner == loop;
}

static inline bool loop_nest_holds(const struct loop_nest *nest, uint32_t loop, uint32_t block) {
    return loop_nest_encloses(nest, loop, nest->loop_of.at[block]);
}

/* Whether the way from one block to another starts a new turn of a loop. */
static inline bool loop_nest_repeats(const struct loop_nest *nest, uint32_t from, uint32_t to) {
    uint32_t loop = nest->loop_of.at[to];
    return loop != NO_LOOP && nest->loops.at[loop].header == to &&
           loop_nest_holds(nest, loop, from);
}
