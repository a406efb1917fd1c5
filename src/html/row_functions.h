/* The heaviest functions of every row of a breakdown. A row is summed up as soon as its last sample
 * is in, so memory follows the rows that are under way. */
#pragma once
#include "analysis/categories/breakdown.h"
#include "analysis/parallel/function_times.h"

struct row_function {
    uint32_t key; /* the caller's id */
    uint64_t weight;
};

struct row_top {
    uint32_t count;
    struct row_function top[TOP_FUNCTIONS]; /* heaviest first */
    uint64_t samples;                       /* so far */
    MAP(struct row_function) all;           /* until the row is summed up */
};

struct row_functions {
    const struct breakdown *breakdown; /* borrowed */
    VEC(struct row_top) rows;          /* as the breakdown's */
    uint32_t *row_of_thread;
};

#define NO_FUNCTION UINT32_MAX

void row_functions_init(struct row_functions *functions, const struct breakdown *breakdown);
void row_functions_deinit(struct row_functions *functions);

/* Give it every sample that the breakdown counted; those to be left out with NO_FUNCTION. */
void row_functions_add(struct row_functions *functions, const struct record *sample,
                       uint32_t function);
