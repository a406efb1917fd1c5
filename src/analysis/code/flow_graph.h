/* A function's basic blocks, and the ways from one to another. Block 0 is its entry, and blocks are
 * in the order of their addresses. Two things cannot be read from the instructions:
 *
 * - Where an indirect jump leads, if its table was not kept. Each block that nothing else leads to
 *   is taken for a case of the nearest such jump before it.
 * - Whether a call returns; `call abort` would close loops that do not exist. One is taken not to
 *   if a hint says so, if the same target is called where nothing follows, or if it ends a side
 *   branch that the profile never saw and other code jumps to what follows. */
#pragma once
#include "base/instruction.h"

struct block {
    uint32_t first, count; /* of its instructions */
    u32_list next;         /* blocks */
    bool has_table;        /* it ends in an indirect jump whose cases are known */
};

typedef VEC(struct block) flow_graph;

enum flow_hint {
    HINT_NONE,
    HINT_HAS_RUN,
    HINT_NO_RETURN,
};

/* One way through a jump table, from one instruction to another. */
struct flow_case {
    uint32_t jump, target;
};

typedef VEC(struct flow_case) flow_case_list;

/* There is a hint for each instruction. */
void flow_graph_init(flow_graph *graph, const instruction_list *instructions,
                     const enum flow_hint *hints, const flow_case_list *cases);
void flow_graph_deinit(flow_graph *graph);

static inline uint32_t block_last(const struct block *block) {
    return block->first + block->count - 1;
}
