#include "analysis/wall/main_threads.h"

#include "analysis/query/thread_order.h"
#include "base/text.h"

enum {
    SLIGHT_DIVISOR = 20, /* a twentieth of a thread's time, or of the busiest one's, is slight */
    BUSY_DIVISOR = 10,   /* others are busy if they run for a tenth of the run's length */
};

struct thread_sums {
    uint64_t life_ns, awaiting_ns; /* the second is for children and joins */
    thread_id next_sibling;        /* among the first threads of one process's children */
    u32_list awaited;              /* 0 stands for any child */
};

struct family {
    struct {
        origin_id origin;
        int32_t pid;
    } key;
    bool is_recorded;
    thread_id first_child;
};

struct search {
    const struct dict *dict;
    struct thread_sums *threads;
    MAP(struct family) families;
    uint8_t *roles;
    u32_list queue;
};

static bool awaits_end(const struct cause *cause) {
    return cause->awaited == AWAITS_CHILD || cause->awaited == AWAITS_THREAD;
}

static void sum_up(struct search *search, const struct waits *waits) {
    const struct dict *dict = search->dict;
    vec_each (wait, &waits->entries) {
        struct thread_sums *sums = &search->threads[wait->key.thread];
        sums->life_ns += wait->durations.total_ns;
        if (awaits_end(&wait->key.cause)) {
            sums->awaiting_ns += wait->durations.total_ns;
            vec_push(&sums->awaited, wait->key.cause.holder);
        }
    }
    for (thread_id id = 1; id < dict->threads.count; id++) {
        const struct process *process = dict_thread_process(dict, id);
        search->threads[id].life_ns += waits->running_ns.at[id];
        if (!search->threads[id].life_ns)
            continue;
        map_put(&search->families, process->origin, process->pid)->is_recorded = true;
        if (!thread_is_main(dict, id))
            continue;
        struct family *parent = map_put(&search->families, process->origin, process->parent_pid);
        search->threads[id].next_sibling = parent->first_child;
        parent->first_child = id;
    }
}

static void take(struct search *search, thread_id thread) {
    if (search->roles[thread] || !search->threads[thread].life_ns)
        return;
    search->roles[thread] = ROLE_MAIN;
    vec_push(&search->queue, thread);
}

static void take_roots(struct search *search) {
    const struct dict *dict = search->dict;
    bool has_ranks = false;
    vec_each (process, &dict->processes)
        has_ranks |= process != dict->processes.at && process->rank != NO_RANK;
    vec_each (family, &search->families) {
        for (thread_id id = family->first_child; id; id = search->threads[id].next_sibling) {
            const struct process *process = dict_thread_process(dict, id);
            bool starts_rank = has_ranks && process->rank != NO_RANK &&
                               dict->origins.at[process->origin].rank == NO_RANK;
            if (starts_rank || (!family->is_recorded && (!has_ranks || process->rank != NO_RANK)))
                take(search, id);
        }
    }
}

static void take_awaited(struct search *search) {
    while (search->queue.count) {
        thread_id id = search->queue.at[--search->queue.count];
        const struct thread_sums *sums = &search->threads[id];
        const struct process *process = dict_thread_process(search->dict, id);
        if (sums->awaiting_ns < sums->life_ns / SLIGHT_DIVISOR)
            continue;
        bool awaits_any = false;
        vec_each (awaited, &sums->awaited) {
            awaits_any |= !*awaited;
            take(search, *awaited);
        }
        const struct family *family = map_get(&search->families, process->origin, process->pid);
        for (thread_id child = awaits_any ? family->first_child : 0; child;
             child = search->threads[child].next_sibling)
            take(search, child);
    }
}

static void take_busy(struct search *search, const u64_list *running_ns, uint64_t length_ns) {
    uint64_t sums_ns[2] = {0}, busiest_ns = 0;
    for (thread_id id = 0; id < running_ns->count; id++) {
        sums_ns[search->roles[id] != ROLE_HELPER] += running_ns->at[id];
        busiest_ns = MAX(busiest_ns, running_ns->at[id]);
    }
    if (sums_ns[0] < length_ns / BUSY_DIVISOR || sums_ns[1] > sums_ns[0] / BUSY_DIVISOR)
        return;
    for (thread_id id = 0; id < running_ns->count; id++) {
        if (search->roles[id])
            search->roles[id] = ROLE_SUPERVISOR;
        else if (running_ns->at[id] > busiest_ns / SLIGHT_DIVISOR)
            take(search, id);
    }
}

uint8_t *main_threads_find(const struct run *run, const struct waits *waits) {
    const struct filter *filter = run->filter;
    size_t count = run->dict->threads.count;
    struct search search = {run->dict, xcalloc(count, sizeof *search.threads),
                            .roles = xcalloc(count, 1)};
    sum_up(&search, waits);
    if (!filter->tids.count && !filter->comms.count)
        take_roots(&search);
    for (thread_id id = search.queue.count ? count : 0; id < count; id++)
        take(&search, id);
    take_busy(&search, &waits->running_ns, run->end_ns - run->start_ns);
    take_awaited(&search);
    for (thread_id id = 0; id < count; id++)
        vec_free(&search.threads[id].awaited);
    free(search.threads);
    map_free(&search.families);
    vec_free(&search.queue);
    return search.roles;
}

bool main_threads_delegate(const struct dict *dict, const uint8_t *roles, const struct wait *wait) {
    static const char idle_calls[] =
        " futex epoll_wait epoll_pwait poll ppoll select pselect6 pause"
        " rt_sigsuspend rt_sigtimedwait wait4 waitid ";
    const struct cause *cause = &wait->key.cause;
    if (awaits_end(cause) && (!cause->holder || roles[cause->holder]))
        return true;
    return roles[wait->key.thread] == ROLE_SUPERVISOR && cause->awaited != AWAITS_MUTEX &&
           cause->call && text_is_among(dict_text(dict, cause->call), idle_calls);
}
