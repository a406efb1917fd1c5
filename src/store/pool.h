/* Runs numbered jobs on all CPUs and gives their results in order. Workers stay only a few jobs
 * ahead of the caller, so memory follows the number of CPUs and not that of the jobs. */
#pragma once
#include <stddef.h>

struct pool_work {
    size_t count;
    void *(*run)(void *context, size_t job); /* on any thread; never gives NULL */
    void (*discard)(void *result);           /* for results that were not collected */
    void *context;
};

struct pool;

struct pool *pool_create(struct pool_work work);
/* Waits for the jobs that have begun. Accepts NULL. */
void pool_destroy(struct pool *pool);
/* The next job's result, which the caller owns; NULL after the last. */
void *pool_next(struct pool *pool);
