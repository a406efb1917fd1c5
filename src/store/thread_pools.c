#include "store/thread_pools.h"

#include "model/summary.h"

enum process_state {
    PROCESS_SAMPLED = 1,
    PROCESS_COUNTED = 2,
};

void thread_pools_init(struct thread_pools *pools) {
    *pools = (struct thread_pools){0};
    map_put(&pools->threads, 0, POOL_NONE);
}

void thread_pools_deinit(struct thread_pools *pools) {
    map_free(&pools->processes);
    map_free(&pools->threads);
    vec_free(&pools->process_states);
}

static enum thread_pool kind_of(const struct thread *thread, bool is_busiest) {
    if (thread->pool)
        return thread->pool;
    if (!thread->tid)
        return POOL_IDLE;
    return is_busiest ? POOL_BUSIEST : thread->work_ns ? POOL_OTHERS : POOL_QUIET;
}

static uint32_t add_process(struct thread_pools *pools, const struct dict *dict, process_id id) {
    vec_extend(&pools->process_states, dict->processes.count);
    for (; pools->seen_threads < dict->threads.count; pools->seen_threads++)
        if (dict->threads.at[pools->seen_threads].work_ns)
            pools->process_states.at[dict->threads.at[pools->seen_threads].process] |=
                PROCESS_SAMPLED;
    uint8_t *state = &pools->process_states.at[id];
    const struct process *process = &dict->processes.at[id];
    struct pooled_process *pool =
        map_put(&pools->processes, process->name, !(*state & PROCESS_SAMPLED));
    pool->origin = process->origin;
    pool->members += *state & PROCESS_COUNTED ? 0 : summary_process_count(dict, id);
    *state |= PROCESS_COUNTED;
    return map_index(&pools->processes, pool);
}

uint32_t thread_pools_add(struct thread_pools *pools, const struct dict *dict, thread_id id,
                          bool is_busiest) {
    const struct thread *thread = &dict->threads.at[id];
    struct pooled_thread *pool = map_put(&pools->threads, add_process(pools, dict, thread->process),
                                         kind_of(thread, is_busiest));
    pool->members += summary_thread_count(dict, id);
    pool->running_ns += thread->running_ns;
    pool->work_ns += thread->work_ns;
    return map_index(&pools->threads, pool);
}

thread_id *thread_pools_define(const struct thread_pools *pools, struct dict *dict) {
    static const char *const names[] = {
        [POOL_BUSIEST] = "[busiest of each rank]",
        [POOL_OTHERS] = "[other threads]",
        [POOL_QUIET] = "[never sampled]",
        [POOL_IDLE] = "[idle]",
    };
    process_id first = (process_id)dict->processes.count;
    vec_each (pool, &pools->processes)
        dict_add_process(dict, (struct process){pool->origin, .pid = -1, .rank = NO_RANK,
                                                .name = pool->key.name, .members = pool->members});
    thread_id *ids = xcalloc(pools->threads.count, sizeof *ids);
    for (uint32_t index = 1; index < pools->threads.count; index++) {
        const struct pooled_thread *pool = &pools->threads.at[index];
        ids[index] = dict_add_thread(
            dict,
            (struct thread){first + pool->key.process, .tid = pool->key.kind == POOL_IDLE ? 0 : -1,
                            .name = dict_add_string(dict, names[pool->key.kind]),
                            .pool = pool->key.kind, .members = pool->members,
                            .running_ns = pool->running_ns, .work_ns = pool->work_ns});
    }
    return ids;
}
