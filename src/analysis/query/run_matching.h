/* The names under which code is the same code in several runs, although it was rebuilt between
 * them. The results are borrowed from the runs, or to be freed where they are not const. */
#pragma once
#include "analysis/query/run.h"

#define POOLED_FUNCTIONS "[stripped functions]"

struct matched_image {
    const char *name;
    /* Another run has another build of it, in which the same address is not the same function. */
    bool was_rebuilt;
};

/* Fills `ret`, by run and then by image id. An image takes the name of its counterpart in the last
 * run: a library's other version, or the one program that only the last run has. */
void run_matching_images(struct run *const *runs, size_t run_count, struct matched_image **ret);

/* A function's name less what a compiler numbers afresh in each build, such as .constprop.3.
 * Functions that are known only by their address in a rebuilt image are all POOLED_FUNCTIONS. */
char *run_matching_function_name(const struct dict *dict, symbol_id symbol, bool was_rebuilt);
