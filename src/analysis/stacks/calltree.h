/* The call tree of one run or several: a node for each path of functions, with the samples of
 * every series. Inlined functions are nodes too. It holds the stacks that --image and --symbol
 * choose. Build it, invert it if it is to be read bottom-up, then link it to walk it. */
#pragma once
#include "analysis/query/series.h"
#include "analysis/query/symbol_index.h"

struct calltree_node {
    struct {
        uint32_t parent;
        uint32_t function; /* in the tree's symbol_index */
        uint32_t is_inlined;
    } key;
    uint32_t first_child, next_sibling; /* heaviest first, ending in 0; see calltree_link */
    bool is_guessed;                    /* in some stack, it was not found from unwind data */
    bool is_recursive;                  /* stands for several nested calls */
};

struct calltree {
    struct series_set series;
    struct symbol_index symbol_index;
    MAP(struct calltree_node) nodes; /* 0 is the root, which is no function; parents come first */
    VEC(struct tally) tallies;
};

enum calltree_flag {
    CALLTREE_NO_INLINES = 1,
    CALLTREE_MERGE_RECURSION = 2, /* a function that calls itself directly is one node */
};

/* Top-down. Call calltree_deinit afterwards, also on failure. */
MUST_CHECK struct error *calltree_init(struct calltree *tree, struct run *const *runs,
                                       size_t run_count, unsigned flags);
/* The same of one event of one run, but with only about the `limit` heaviest nodes. A node's total
 * includes its callees that are left out. */
MUST_CHECK struct error *calltree_init_heaviest(struct calltree *tree, struct run *const *run,
                                                event_id event, unsigned flags, size_t limit);
void calltree_deinit(struct calltree *tree);

/* Makes the sampled functions the root's children, and callers the children of their callees.
 * Such a tree can be far larger, so nodes below `least_percent` get no children. */
void calltree_invert(struct calltree *tree, double least_percent);
/* Links the `limit` heaviest nodes that reach `least_percent` in some series. Returns how many
 * branches that leaves out. */
size_t calltree_link(struct calltree *tree, double least_percent, size_t limit);
/* The linked node after `node`, parents before children; 0 at the end. Start from node 0 and
 * `*depth` -1. */
uint32_t calltree_next(const struct calltree *tree, uint32_t node, int *depth);

/* One tally for each series: of the samples that pass through the node, */
static inline struct tally *calltree_total(const struct calltree *tree, uint32_t node) {
    return &tree->tallies.at[tree->series.all.count * 2 * node];
}

/* and of those that were taken in it. */
static inline struct tally *calltree_self(const struct calltree *tree, uint32_t node) {
    return calltree_total(tree, node) + tree->series.all.count;
}
