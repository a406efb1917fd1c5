/* The call paths of several runs as one tree of bounded size, and the path of every stack that was
 * sampled or waited in.
 *
 * When there are too many, the lightest are folded: such a path keeps its heavy beginning and its
 * sampled function, and has PATHS_FOLDED in place of what lay between. So a function's own samples
 * stay exact, unless the functions themselves are too many and it is among the least. */
#pragma once
#include "analysis/categories/categories.h"
#include "analysis/query/series.h"
#include "analysis/query/symbol_index.h"

#define PATHS_FOLDED UINT32_MAX

struct call_path {
    struct {
        uint32_t parent;
        uint32_t function; /* in the symbol index, or PATHS_FOLDED */
        uint32_t is_inlined;
    } key;
    uint32_t category; /* a column */
    bool is_guessed;   /* in some stack */
};

struct run_paths {
    uint32_t *of_stack;   /* by stack id; 0 for those that --image and --symbol hide */
    bool has_wait_stacks; /* stacks were taken where threads left their CPUs */
};

struct call_paths {
    struct series_set series;
    struct symbol_index symbol_index;
    MAP(struct call_path) all; /* 0 is the empty path; parents come first */
    VEC(struct run_paths) runs;
};

/* Keeps about `limit` paths at most. Deinitialise also on failure. */
MUST_CHECK struct error *call_paths_init(struct call_paths *paths, struct run *const *runs,
                                         size_t run_count, const struct categories *categories,
                                         bool with_inlines, size_t limit);
void call_paths_deinit(struct call_paths *paths);
/* Frees a run's `of_stack`, which is large. */
void call_paths_forget_stacks(struct call_paths *paths, size_t index);
