#include "analysis/query/thread_order.h"

struct node {
    string_id key;
    uint32_t lowest_rank_inverted; /* so that a new entry's 0 is NO_RANK, which sorts last */
};

struct place {
    uint64_t node, process, thread; /* each holds two sort keys */
    process_id process_id;
};

string_id thread_host(const struct dict *dict, thread_id thread) {
    return dict->threads.at[thread].pool
               ? 0
               : dict->origins.at[dict_thread_process(dict, thread)->origin].host;
}

char *thread_describe(const struct dict *dict, thread_id id) {
    const struct thread *thread = &dict->threads.at[id];
    int32_t rank = dict_thread_process(dict, id)->rank;
    if (rank != NO_RANK)
        return xasprintf("rank %d thread %d", rank, thread->tid);
    return xasprintf("thread %d (%s)", thread->tid, dict_text(dict, thread->name));
}

static uint64_t pair(uint32_t major, uint32_t minor) {
    return (uint64_t)major << 32 | minor;
}

static int compare_places(const void *left, const void *right) {
    const struct place *a = left, *b = right;
    if (a->node != b->node)
        return COMPARE(a->node, b->node);
    if (a->process != b->process)
        return COMPARE(a->process, b->process);
    if (a->process_id != b->process_id)
        return COMPARE(a->process_id, b->process_id);
    return COMPARE(a->thread, b->thread);
}

void threads_sort(const struct dict *dict, u32_list *threads) {
    AUTO(map_free) MAP(struct node) nodes = {0};
    vec_each (thread, threads) {
        struct node *node = map_put(&nodes, thread_host(dict, *thread));
        uint32_t inverted = ~(uint32_t)dict_thread_process(dict, *thread)->rank;
        node->lowest_rank_inverted = MAX(node->lowest_rank_inverted, inverted);
    }
    AUTO(vec_free) VEC(struct place) places = {0};
    vec_each (thread, threads) {
        const struct process *process = dict_thread_process(dict, *thread);
        const struct node *node = map_put(&nodes, thread_host(dict, *thread));
        vec_push(&places, (struct place){pair(~node->lowest_rank_inverted, node->key),
                                         pair(process->rank, process->pid),
                                         pair(dict->threads.at[*thread].tid, *thread),
                                         dict->threads.at[*thread].process});
    }
    vec_sort(&places, compare_places);
    for (size_t i = 0; i < places.count; i++)
        threads->at[i] = (thread_id)places.at[i].thread;
}
