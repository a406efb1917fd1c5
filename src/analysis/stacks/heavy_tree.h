/* The heavy top of a call tree, for runs with more paths than it pays to hold. It grows a level at
 * a time, and a node that proves light gets no children. The nodes that it keeps have exact
 * weights. */
#pragma once
#include "analysis/query/symbol_index.h"

struct heavy_node {
    struct {
        uint32_t parent;
        uint32_t function; /* in the symbol index */
        uint32_t is_inlined;
    } key;
    uint32_t run; /* with `stack`, the first that passes through it */
    stack_id stack;
    bool is_guessed;
    double weight;
};

/* Marks the node of a stack that goes on below it, where the tree does not. */
#define HEAVY_BELOW (UINT32_C(1) << 31)

struct heavy_run {
    const struct dict *dict;
    float *weights;  /* by stack id: its own, 0 for those to leave out. The callees' are added */
    uint32_t *nodes; /* by stack id, filled in for the stacks that then have a weight */
};

struct heavy_tree {
    VEC(struct heavy_node) nodes; /* 0 is the root, which is no function; parents come first */
    double least_weight;          /* every node that weighs more is there */
    VEC(double) weights;          /* of those, heaviest first */
};

/* Has at least the `limit` heaviest nodes, except for ties. `runs` are those of the index. */
void heavy_tree_init(struct heavy_tree *tree, struct symbol_index *index,
                     const struct heavy_run *runs, size_t run_count, bool with_inlines,
                     size_t limit);
void heavy_tree_deinit(struct heavy_tree *tree);

/* The least weight that at most `count` nodes exceed. */
double heavy_tree_cut_off(const struct heavy_tree *tree, size_t count);
