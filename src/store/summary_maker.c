#include "store/summary_maker.h"

#include "model/memory_source.h"
#include "store/combine.h"
#include "store/record_sums.h"
#include "store/thread_pools.h"

/* The processes of one origin that have the same rank, or none. */
struct rank {
    struct {
        origin_id origin;
        int32_t number;
    } key;
    thread_id busiest;
    uint64_t work_ns, running_ns; /* the most of any thread */
    u32_list threads;
    struct record_sums sums;
};

struct summary_maker {
    struct combination combination;
    size_t kept_limit;
    VEC(struct rank) kept; /* the slowest first */
    struct thread_pools pools;
    struct record_sums pooled; /* its threads are indexes of pools */
    u32_list pool_of_thread;   /* once its rank is pooled */
};

static void rank_deinit(struct rank *rank) {
    vec_free(&rank->threads);
    record_sums_deinit(&rank->sums);
}

struct summary_maker *summary_maker_create(size_t kept_ranks) {
    struct summary_maker *maker = xmalloc(sizeof *maker);
    *maker = (struct summary_maker){{dict_create()}, kept_ranks};
    thread_pools_init(&maker->pools);
    return maker;
}

void summary_maker_destroy(struct summary_maker *maker) {
    if (!maker)
        return;
    combination_deinit(&maker->combination);
    vec_each (rank, &maker->kept)
        rank_deinit(rank);
    vec_free(&maker->kept);
    thread_pools_deinit(&maker->pools);
    record_sums_deinit(&maker->pooled);
    vec_free(&maker->pool_of_thread);
    free(maker);
}

static void pool_thread(struct summary_maker *maker, thread_id thread, bool is_busiest) {
    maker->pool_of_thread.at[thread] =
        thread_pools_add(&maker->pools, maker->combination.dict, thread, is_busiest);
}

/* Of the threads from `first` on. Those that are pools already join ours. */
static void add_ranks(struct summary_maker *maker, thread_id first) {
    const struct dict *dict = maker->combination.dict;
    vec_extend(&maker->pool_of_thread, dict->threads.count);
    AUTO(map_free) MAP(struct rank) ranks = {0};
    for (thread_id id = first; id < dict->threads.count; id++) {
        const struct thread *thread = &dict->threads.at[id];
        if (thread->pool) {
            pool_thread(maker, id, false);
            continue;
        }
        const struct process *process = &dict->processes.at[thread->process];
        struct rank *rank = map_put(&ranks, process->origin, process->rank);
        vec_push(&rank->threads, id);
        rank->running_ns = MAX(rank->running_ns, thread->running_ns);
        if (thread->work_ns > rank->work_ns) {
            rank->busiest = id;
            rank->work_ns = thread->work_ns;
        }
    }
    vec_each (rank, &ranks)
        vec_push(&maker->kept, *rank);
}

static int compare_ranks(const void *left, const void *right) {
    const struct rank *a = left, *b = right;
    int order = COMPARE(b->work_ns, a->work_ns);
    order = order ? order : COMPARE((uint32_t)a->key.number, (uint32_t)b->key.number);
    return order ? order : COMPARE(a->key.origin, b->key.origin);
}

static uint64_t waiting_ns(const struct rank *rank) {
    return rank->key.number == NO_RANK ? UINT64_MAX
                                       : rank->running_ns - MIN(rank->work_ns, rank->running_ns);
}

/* Two more are kept. The rank that ran longest gives the run its time. The one that spun least is
 * what the others waited for, if it was blocked. Returns how many are kept in all. */
static size_t order_ranks(struct summary_maker *maker) {
    vec_sort(&maker->kept, compare_ranks);
    struct rank *ranks = maker->kept.at;
    size_t longest = 0, awaited = 0, limit = maker->kept_limit;
    for (size_t i = 1; i < maker->kept.count; i++) {
        longest = ranks[i].running_ns > ranks[longest].running_ns ? i : longest;
        awaited = waiting_ns(&ranks[i]) < waiting_ns(&ranks[awaited]) ? i : awaited;
    }
    for (size_t i = limit; i < maker->kept.count; i++) {
        if (i != longest && i != awaited)
            continue;
        struct rank displaced = ranks[limit];
        ranks[limit++] = ranks[i];
        ranks[i] = displaced;
    }
    return limit;
}

static void pool_all_but_slowest(struct summary_maker *maker) {
    size_t limit = order_ranks(maker);
    while (maker->kept.count > limit) {
        struct rank *rank = &maker->kept.at[--maker->kept.count];
        vec_each (thread, &rank->threads)
            pool_thread(maker, *thread, *thread == rank->busiest);
        record_sums_absorb(&maker->pooled, &rank->sums, maker->pool_of_thread.at);
        rank_deinit(rank);
    }
}

struct adding {
    const struct dict *from;
    struct id_map ids;
    thread_id first_thread;
    struct rank **rank_of_thread; /* from the first on; NULL if it is pooled */
};

static void adding_deinit(struct adding *adding) {
    id_map_deinit(&adding->ids);
    free(adding->rank_of_thread);
}

static void add_batch(struct summary_maker *maker, struct adding *adding,
                      const struct batch *batch) {
    struct dict *dict = maker->combination.dict;
    vec_each (original, &batch->records) {
        if (!(KIND(original->kind) & KINDS_SUMMED))
            continue;
        struct record record = *original;
        combination_translate(&maker->combination, adding->from, &adding->ids, &record);
        struct rank *rank =
            record.thread ? adding->rank_of_thread[record.thread - adding->first_thread] : NULL;
        if (!rank)
            record.thread = maker->pool_of_thread.at[record.thread];
        record_sums_add(rank ? &rank->sums : &maker->pooled, dict, batch, &record);
    }
}

struct error *summary_maker_add(struct summary_maker *maker, struct source *source,
                                const struct batch *more) {
    const struct dict *dict = maker->combination.dict;
    AUTO(adding_deinit)
    struct adding adding = {source->dict, .first_thread = (thread_id)dict->threads.count};
    id_map_init(&adding.ids);
    combination_add(&maker->combination, source->dict, &adding.ids);
    add_ranks(maker, adding.first_thread);
    pool_all_but_slowest(maker);
    adding.rank_of_thread = xcalloc(source->dict->threads.count, sizeof(void *));
    vec_each (rank, &maker->kept)
        vec_each (thread, &rank->threads)
            if (*thread >= adding.first_thread)
                adding.rank_of_thread[*thread - adding.first_thread] = rank;
    add_batch(maker, &adding, more);
    TRY(source->start(source, &(struct query){KINDS_SUMMED, 0, UINT64_MAX, .fold = true}));
    for (const struct batch *batch;;) {
        TRY(source->next(source, &batch));
        if (!batch)
            return NULL;
        add_batch(maker, &adding, batch);
    }
}

static void mark_origins(struct summary_maker *maker) {
    struct dict *dict = maker->combination.dict;
    vec_each (origin, &dict->origins) {
        origin->flags &= ~(uint32_t)(ORIGIN_SWITCHES | ORIGIN_CPU_SWITCHES | ORIGIN_SCHED);
        origin->flags |= ORIGIN_SUMMARY | ORIGIN_UNTIMED | ORIGIN_POOLED;
        origin->heap_interval = 0;
    }
    vec_each (rank, &maker->kept)
        dict->origins.at[rank->key.origin].flags &= ~(uint32_t)ORIGIN_POOLED;
}

/* Leaves only the processes and threads of the kept ranks. Gives their new ids by the old, to be
 * freed. */
static thread_id *drop_pooled_tasks(struct summary_maker *maker) {
    struct dict *dict = maker->combination.dict;
    AUTO_FREE process_id *processes = xcalloc(dict->processes.count, sizeof *processes);
    thread_id *threads = xcalloc(dict->threads.count, sizeof *threads);
    vec_each (rank, &maker->kept)
        vec_each (thread, &rank->threads)
            threads[*thread] = processes[dict->threads.at[*thread].process] = 1;
    processes[0] = 0;
    uint32_t kept = 1;
    for (process_id id = 1; id < dict->processes.count; id++)
        if (processes[id])
            dict->processes.at[processes[id] = kept++] = dict->processes.at[id];
    dict->processes.count = kept;
    kept = 1;
    for (thread_id id = 1; id < dict->threads.count; id++) {
        dict->threads.at[id].process = processes[dict->threads.at[id].process];
        if (threads[id])
            dict->threads.at[threads[id] = kept++] = dict->threads.at[id];
    }
    dict->threads.count = kept;
    kept = 0;
    vec_each (execution, &dict->executions)
        if ((execution->process = processes[execution->process]))
            dict->executions.at[kept++] = *execution;
    dict->executions.count = kept;
    return threads;
}

struct source *summary_maker_finish(struct summary_maker *maker) {
    struct dict *dict = maker->combination.dict;
    combination_align(&maker->combination);
    mark_origins(maker);
    AUTO_FREE thread_id *of_kept = drop_pooled_tasks(maker);
    AUTO_FREE thread_id *of_pools = thread_pools_define(&maker->pools, dict);
    struct memory_source *memory = memory_source_create(dict);
    maker->combination.dict = NULL;
    vec_each (rank, &maker->kept)
        record_sums_write(&rank->sums, dict, of_kept, &memory->batch);
    record_sums_write(&maker->pooled, dict, of_pools, &memory->batch);
    return &memory->source;
}
