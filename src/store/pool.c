#include "store/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>

#include "base/vec.h"

enum {
    WIDTH_LIMIT = 16,
    SLOTS_PER_CPU = 3,
};

struct slot {
    void *result;
    bool is_done;
};

struct pool {
    struct pool_work work;
    VEC(pthread_t) workers;
    pthread_mutex_t lock;
    pthread_cond_t has_room, has_result;
    size_t begun, lent, returned, slot_count;
    struct slot slots[WIDTH_LIMIT * SLOTS_PER_CPU]; /* by job, modulo their count */
};

size_t pool_width(void) {
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) ? WIDTH_LIMIT
                                                    : MIN((size_t)CPU_COUNT(&cpus), WIDTH_LIMIT);
}

/* With the lock held. False if no job can begin now. */
static bool run_one(struct pool *pool) {
    if (pool->begun == MIN(pool->work.count, pool->returned + pool->slot_count))
        return false;
    size_t job = pool->begun++;
    struct slot *slot = &pool->slots[job % pool->slot_count];
    pthread_mutex_unlock(&pool->lock);
    if (!slot->result)
        slot->result = xcalloc(1, pool->work.result_size);
    pool->work.run(pool->work.context, job, slot->result);
    pthread_mutex_lock(&pool->lock);
    slot->is_done = true;
    pthread_cond_signal(&pool->has_result);
    return true;
}

static void *work(void *argument) {
    struct pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (pool->begun < pool->work.count)
        if (!run_one(pool))
            pthread_cond_wait(&pool->has_room, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

struct pool *pool_create(struct pool_work work_to_do) {
    size_t width = MIN(pool_width(), work_to_do.count);
    struct pool *pool = xmalloc(sizeof *pool);
    *pool = (struct pool){.work = work_to_do,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .has_room = PTHREAD_COND_INITIALIZER,
                          .has_result = PTHREAD_COND_INITIALIZER,
                          .slot_count = width > 1 ? width * SLOTS_PER_CPU : 1};
    /* Login nodes limit the number of threads, so there may be fewer. */
    pthread_t worker;
    while (pool->workers.count + 1 < width && !pthread_create(&worker, NULL, work, pool))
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
    for (size_t i = 0; i < pool->slot_count; i++) {
        if (pool->slots[i].result)
            pool->work.deinit(pool->slots[i].result);
        free(pool->slots[i].result);
    }
    vec_free(&pool->workers);
    free(pool);
}

void *pool_next(struct pool *pool) {
    if (pool->lent == pool->work.count)
        return NULL;
    pthread_mutex_lock(&pool->lock);
    pool->returned = pool->lent;
    pthread_cond_broadcast(&pool->has_room);
    struct slot *slot = &pool->slots[pool->lent++ % pool->slot_count];
    while (!slot->is_done)
        if (!run_one(pool))
            pthread_cond_wait(&pool->has_result, &pool->lock);
    slot->is_done = false;
    pthread_mutex_unlock(&pool->lock);
    return slot->result;
}
