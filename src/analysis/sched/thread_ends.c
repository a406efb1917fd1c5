#include "analysis/sched/thread_ends.h"

#include "analysis/query/thread_order.h"
#include "base/clock.h"

/* Most kernels wake the joining thread before they record the end. */
#define LATENESS_NS NS_PER_MS

void thread_ends_deinit(struct thread_ends *ends) {
    vec_free(&ends->sorted);
}

static uint64_t family_of(origin_id origin, int32_t pid, bool is_child) {
    return (uint64_t)origin << 33 | (uint64_t)(uint32_t)pid << 1 | is_child;
}

static int compare_ends(const void *left, const void *right) {
    const struct thread_end *a = left, *b = right;
    return a->family != b->family ? COMPARE(a->family, b->family) : COMPARE(a->time_ns, b->time_ns);
}

static void build(struct thread_ends *ends, const struct dict *dict) {
    for (thread_id id = 1; id < dict->threads.count; id++) {
        const struct process *process = dict_thread_process(dict, id);
        bool is_child = thread_is_main(dict, id);
        int32_t pid = is_child ? process->parent_pid : process->pid;
        if (dict->threads.at[id].end_ns)
            vec_push(&ends->sorted, (struct thread_end){family_of(process->origin, pid, is_child),
                                                        dict->threads.at[id].end_ns, id});
    }
    vec_sort(&ends->sorted, compare_ends);
    ends->is_built = true;
}

thread_id thread_ends_find(struct thread_ends *ends, const struct dict *dict,
                           const struct thread_interval *sleep, bool is_child) {
    if (!ends->is_built)
        build(ends, dict);
    const struct process *process = dict_thread_process(dict, sleep->thread);
    struct thread_end wanted = {family_of(process->origin, process->pid, is_child), sleep->end_ns};
    size_t after =
        count_not_above(&wanted, ends->sorted.at, ends->sorted.count, sizeof wanted, compare_ends);
    thread_id nearest = 0;
    uint64_t nearest_ns = UINT64_MAX;
    for (size_t i = after - !!after; i <= after && i < ends->sorted.count; i++) {
        const struct thread_end *end = &ends->sorted.at[i];
        uint64_t apart_ns = MAX(end->time_ns, sleep->end_ns) - MIN(end->time_ns, sleep->end_ns);
        if (end->family == wanted.family && end->thread != sleep->thread &&
            end->time_ns >= sleep->start_ns && end->time_ns <= sleep->end_ns + LATENESS_NS &&
            apart_ns < nearest_ns) {
            nearest = end->thread;
            nearest_ns = apart_ns;
        }
    }
    return nearest;
}
