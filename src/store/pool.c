#include "store/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>

#include "base/vec.h"

enum {
    WORKER_LIMIT = 16,
    JOBS_AHEAD_PER_WORKER = 4,
};

struct pool {
    struct pool_work work;
    VEC(pthread_t) workers;
    pthread_mutex_t lock;
    pthread_cond_t has_room, has_result;
    size_t begun, collected, window;
    void *results[WORKER_LIMIT * JOBS_AHEAD_PER_WORKER]; /* by job, modulo `window` */
};

static void *work(void *argument) {
    struct pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (pool->begun < pool->work.count) {
        if (pool->begun == pool->collected + pool->window) {
            pthread_cond_wait(&pool->has_room, &pool->lock);
            continue;
        }
        size_t job = pool->begun++;
        pthread_mutex_unlock(&pool->lock);
        void *result = pool->work.run(pool->work.context, job);
        pthread_mutex_lock(&pool->lock);
        pool->results[job % pool->window] = result;
        pthread_cond_signal(&pool->has_result);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

struct pool *pool_create(struct pool_work work_to_do) {
    cpu_set_t cpus;
    size_t wanted = sched_getaffinity(0, sizeof cpus, &cpus) ? WORKER_LIMIT : CPU_COUNT(&cpus);
    wanted = MIN(wanted, WORKER_LIMIT);
    struct pool *pool = xmalloc(sizeof *pool);
    *pool = (struct pool){.work = work_to_do,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .has_room = PTHREAD_COND_INITIALIZER,
                          .has_result = PTHREAD_COND_INITIALIZER,
                          .window = wanted * JOBS_AHEAD_PER_WORKER};
    pthread_t worker;
    while (pool->workers.count < MIN(wanted, work_to_do.count) &&
           !pthread_create(&worker, NULL, work, pool))
        vec_push(&pool->workers, worker);
    return pool;
}

void pool_destroy(struct pool *pool) {
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->work.count = pool->begun;
    pthread_cond_broadcast(&pool->has_room);
    pthread_mutex_unlock(&pool->lock);
    vec_each (worker, &pool->workers)
        pthread_join(*worker, NULL);
    for (size_t i = 0; i < pool->window; i++)
        if (pool->results[i])
            pool->work.discard(pool->results[i]);
    vec_free(&pool->workers);
    free(pool);
}

void *pool_next(struct pool *pool) {
    if (pool->collected == pool->work.count)
        return NULL;
    /* Login nodes limit the number of threads. */
    if (!pool->workers.count)
        return pool->work.run(pool->work.context, pool->collected++);
    pthread_mutex_lock(&pool->lock);
    void **slot = &pool->results[pool->collected % pool->window];
    while (!*slot)
        pthread_cond_wait(&pool->has_result, &pool->lock);
    void *result = *slot;
    *slot = NULL;
    pool->collected++;
    pthread_cond_broadcast(&pool->has_room);
    pthread_mutex_unlock(&pool->lock);
    return result;
}
