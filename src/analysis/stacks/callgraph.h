/* Who calls whom. A sample counts once for each function and each call in its stack, however often
 * recursion repeats them. */
#pragma once
#include "analysis/stacks/calltree.h"

struct call {
    struct {
        uint32_t caller, callee; /* in the tree's symbol_index */
    } key;
    bool is_inlined; /* wherever it was seen */
    bool is_guessed; /* in some stack */
};

struct callgraph {
    size_t width; /* the number of series */
    MAP(struct call) calls;
    /* Each has `width` tallies for every function, or every call. */
    VEC(struct tally) self, total, call_total;
};

/* From a top-down tree, which it links. */
void callgraph_init(struct callgraph *graph, struct calltree *tree);
void callgraph_deinit(struct callgraph *graph);
