/* Runs numbered jobs on all CPUs, the caller's too, and gives their results in order. Work stays
 * only a few jobs ahead of the caller, so memory follows the number of CPUs and not that of jobs.
 */
#pragma once
#include <stddef.h>

struct pool_work {
    size_t count, result_size;
    /* On any thread. `result` is all zeroes, or an earlier job's, whose storage may serve again. */
    void (*run)(void *context, size_t job, void *result);
    void (*deinit)(void *result); /* accepts all zeroes */
    void *context;
};

struct pool;

/* How many jobs run at a time. */
size_t pool_width(void);

struct pool *pool_create(struct pool_work work);
/* Waits for the jobs that have begun. Accepts NULL. */
void pool_destroy(struct pool *pool);
/* Lends the next job's result until the next call; NULL after the last. */
void *pool_next(struct pool *pool);
