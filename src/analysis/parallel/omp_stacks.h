/* Where each stack stands in an OpenMP program, with libgomp or LLVM's and Intel's runtime.
 *
 *     main > solve > GOMP_parallel > solve._omp_fn.0 > ...       the thread that opens the region
 *            site    fork            entry
 *     start_thread > gomp_thread_start > solve._omp_fn.0 > ...   a worker
 *                    fork                entry
 */
#pragma once
#include "analysis/categories/category_rules.h"
#include "model/dict.h"

#define UNJOINED_NAME "[unjoined]"

enum omp_stage {
    OMP_STARTING, /* in the C library, before any other code */
    OMP_IN_POOL,  /* a worker, in the runtime before any of the program's code */
    OMP_IN_CODE,
    OMP_IN_RUNTIME, /* called by the program */
};

/* The members are stack ids, and 0 for none. */
struct omp_place {
    stack_id site;  /* the call that opened the innermost region */
    stack_id fork;  /* under that or a worker's start, the runtime's frame that runs the body */
    stack_id entry; /* the function that the runtime called last: a body or a task */
    stack_id worker_entry; /* on a worker's own stack, the first such function */
    enum omp_stage stage;
    bool is_cut; /* the stack does not reach its thread's start */
};

/* By stack id, to be freed. NULL if the run has no OpenMP runtime. */
struct omp_place *omp_places_find(const struct dict *dict, const struct category_rules *rules);

/* GOMP_parallel and GOMP_barrier leave no frame when they wait, as they jump to functions that have
 * no name in a stripped libgomp. */
bool omp_is_nameless_gomp(const struct dict *dict, stack_id stack);

/* Whether the runtime called the last function of `stack` as a region's body, and not as a task. */
static inline bool omp_is_body(const struct dict *dict, const struct omp_place *places,
                               stack_id stack) {
    return stack && places[stack].entry == stack &&
           places[stack].fork == dict_stack_parent(dict, stack);
}
