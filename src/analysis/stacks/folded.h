/* Stacks by thread name, with frames reduced to their names: what a flame graph is drawn from.
 * Stacks that differ only in addresses are one. */
#pragma once
#include "analysis/query/options.h"
#include "analysis/stacks/inlines.h"
#include "analysis/table/ranking.h"

struct folded_line {
    struct {
        string_id comm;
        uint32_t path;
    } key;
    uint64_t weight;
};

struct folded {
    const struct run *run;
    const struct view_options *options;
    bool marks_guessed; /* set it before adding */
    bool has_guessed;
    /* 0 is the empty path. A frame is twice a name's string, plus 1 if it is marked as guessed. */
    stack_list paths;
    MAP(struct folded_line) lines;
    uint64_t total; /* also of the stacks that --image and --symbol hide */

    stack_branches branches;
    uint32_t *path_of_stack;
    u32_list pending;
    inline_chain chain;
};

void folded_init(struct folded *folded, const struct run *run, const struct view_options *options);
void folded_deinit(struct folded *folded);

/* Applies --image and --symbol. */
void folded_add(struct folded *folded, string_id comm, stack_id stack, uint64_t weight);
/* Adds the samples of the main event. */
MUST_CHECK struct error *folded_add_samples(struct folded *folded, struct run *run);
/* The lines that --threshold and --limit leave, heaviest first. Nothing may be added afterwards. */
void folded_choose(struct folded *folded, ranking *ret);
