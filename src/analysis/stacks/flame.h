/* A flame graph: the call tree of one event as boxes, each as wide as its weight. */
#pragma once
#include "analysis/stacks/calltree.h"

struct flame_box {
    uint32_t parent; /* 0 for the root too */
    uint32_t depth;  /* 0 is the root, which stands for all stacks */
    uint64_t start;  /* the weight to its left */
    struct tally tally;
    const char *name, *image; /* the root has no image */
    bool is_inlined, is_guessed;
};

struct flame {
    struct calltree tree;
    event_id event;
    struct tally total;          /* what percentages are of */
    VEC(struct flame_box) boxes; /* parents before children, which come heaviest first */
    uint32_t most_depth;
};

/* Of the run's main event. Boxes below --threshold or past --limit are left out; without those
 * options, only what is too small to zoom to. Call flame_deinit afterwards, also on failure. */
MUST_CHECK struct error *flame_init(struct flame *flame, struct run *const *run,
                                    const struct view_options *options);
void flame_deinit(struct flame *flame);
