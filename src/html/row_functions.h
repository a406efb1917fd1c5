/* The heaviest functions of every row of a breakdown. A row is summed up as soon as its last thread
 * is complete, so memory follows the rows that are under way. */
#pragma once
#include "analysis/parallel/function_times.h"
#include "analysis/query/symbol_index.h"

struct row_top {
    struct top_functions heaviest; /* their keys are ids in the symbol index */
    uint64_t samples;              /* so far */
    struct function_weights all;   /* until the row is summed up */
};

struct row_functions {
    struct function_listener listener;
    const struct breakdown *breakdown; /* borrowed, like the index */
    struct symbol_index *index;
    size_t run_index;
    VEC(struct row_top) rows; /* as the breakdown's */
    uint32_t *row_of_thread;
    function_sums sums;
};

/* Then give `listener` to a function_maker. */
void row_functions_init(struct row_functions *functions, const struct breakdown *breakdown,
                        struct symbol_index *index, size_t run_index);
void row_functions_deinit(struct row_functions *functions);
