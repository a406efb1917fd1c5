#include "analysis/categories/breakdown.h"

#include <math.h>

#include "analysis/categories/owned_time.h"
#include "analysis/query/thread_order.h"
#include "model/origins.h"

struct thread_sums {
    uint64_t runtime, serial;
    bool in_regions;
};

struct gathering {
    const struct run *run;
    const struct run_categories *categories;
    size_t column_count;
    uint64_t *weights; /* by thread id, then by column */
    struct thread_sums *sums;
};

static void add_share(struct gathering *gathering, const struct time_share *share) {
    stack_id stack = share->key.stack;
    struct owner owner = gathering->categories->owners[stack];
    struct thread_sums *sums = &gathering->sums[share->key.thread];
    if (category_is_runtime(owner.category))
        sums->runtime += share->tally.weight;
    else if (stack && !(owner.flags & (OWNER_IN_REGION | OWNER_TRUNCATED)))
        sums->serial += share->tally.weight;
    sums->in_regions |= owner.flags & OWNER_IN_REGION;
    uint32_t column =
        share->key.is_unseen && !stack ? CATEGORY_SYSTEM : gathering->categories->columns[stack];
    if (gathering->run->stack_match[stack] & MATCH_ANYWHERE)
        gathering->weights[share->key.thread * gathering->column_count + column] +=
            share->tally.weight;
}

static uint32_t add_row(struct breakdown *breakdown, enum breakdown_level level, uint32_t parent,
                        thread_id thread) {
    uint32_t index = (uint32_t)breakdown->rows.count;
    double zero = breakdown->time.basis == TIME_UNKNOWN ? NAN : 0;
    vec_push(&breakdown->rows, (struct breakdown_row){level, thread, parent, index + 1,
                                                      .seconds = zero, .work_seconds = zero});
    vec_extend(&breakdown->weights, breakdown->rows.count * breakdown->column_count);
    return index;
}

static void add_thread(struct breakdown *breakdown, const struct gathering *gathering,
                       uint32_t process_row, thread_id thread) {
    const struct cpu_time *time = &breakdown->time;
    const struct thread_time *own = &time->threads[thread];
    const struct thread_sums *sums = &gathering->sums[thread];
    add_row(breakdown, LEVEL_THREAD, process_row, thread);
    struct breakdown_row *row = vec_last(&breakdown->rows);
    if (!own->tally.weight)
        return;
    row->tally = own->tally;
    row->unseen_ns = own->unseen_ns;
    row->seconds = own->seconds;
    row->work_seconds = cpu_time_seconds(time, thread, own->tally.weight - sums->runtime);
    row->serial_seconds = cpu_time_seconds(time, thread, sums->serial);
    row->in_regions = sums->in_regions;
    memcpy(breakdown_weights(breakdown, row), &gathering->weights[thread * breakdown->column_count],
           breakdown->column_count * sizeof(uint64_t));
}

static void add_rows(struct breakdown *breakdown, const struct gathering *gathering,
                     const bool *is_kept) {
    const struct dict *dict = breakdown->run->dict;
    AUTO(vec_free) u32_list threads = {0};
    for (thread_id thread = 0; thread < dict->threads.count; thread++)
        if (breakdown->time.threads[thread].tally.weight || (is_kept && is_kept[thread]))
            vec_push(&threads, thread);
    threads_sort(dict, &threads);
    uint32_t run_row = add_row(breakdown, LEVEL_RUN, 0, 0), node_row = 0, process_row = 0;
    vec_each (thread, &threads) {
        bool first = thread == threads.at;
        if (first || thread_host(dict, *thread) != thread_host(dict, thread[-1]))
            node_row = add_row(breakdown, LEVEL_NODE, run_row, *thread);
        if (first || dict->threads.at[*thread].process != dict->threads.at[thread[-1]].process)
            process_row = add_row(breakdown, LEVEL_PROCESS, node_row, *thread);
        add_thread(breakdown, gathering, process_row, *thread);
    }
}

static void sum_up(struct breakdown *breakdown) {
    for (const struct breakdown_row *row = vec_last(&breakdown->rows); row->level != LEVEL_RUN;
         row--) {
        struct breakdown_row *parent = &breakdown->rows.at[row->parent];
        parent->end = MAX(parent->end, row->end);
        tally_add(&parent->tally, row->tally);
        parent->unseen_ns += row->unseen_ns;
        parent->in_regions |= row->in_regions;
        if (row->seconds >= parent->seconds) {
            parent->seconds = row->seconds;
            parent->thread = row->thread;
        }
        if (row->work_seconds > parent->work_seconds)
            parent->work_seconds = row->work_seconds;
        for (size_t column = 0; column < breakdown->column_count; column++)
            breakdown_weights(breakdown, parent)[column] +=
                breakdown_weights(breakdown, row)[column];
    }
}

struct error *breakdown_init(struct breakdown *breakdown, struct run *run,
                             const struct categories *categories, size_t run_index) {
    return breakdown_init_keeping(breakdown, run, categories, run_index, NULL);
}

struct error *breakdown_init_keeping(struct breakdown *breakdown, struct run *run,
                                     const struct categories *categories, size_t run_index,
                                     const bool *is_kept) {
    size_t thread_count = run->dict->threads.count, column_count = categories->names.count;
    *breakdown = (struct breakdown){run, categories->runs.at[run_index].owners, column_count};
    AUTO_FREE uint64_t *weights = xcalloc(thread_count, column_count * sizeof *weights);
    AUTO_FREE struct thread_sums *sums = xcalloc(thread_count, sizeof *sums);
    struct gathering gathering = {run, &categories->runs.at[run_index], column_count, weights,
                                  sums};
    const struct owned_time *owned;
    TRY(owned_time_of(run, &categories->rules, categories->attribution, &owned));
    breakdown->time = owned->time;
    breakdown->time.threads =
        xmemdup(owned->time.threads, thread_count * sizeof(struct thread_time));
    vec_each (share, &owned->shares)
        add_share(&gathering, share);
    add_rows(breakdown, &gathering, is_kept);
    sum_up(breakdown);
    return NULL;
}

void breakdown_deinit(struct breakdown *breakdown) {
    vec_free(&breakdown->rows);
    vec_free(&breakdown->weights);
    cpu_time_deinit(&breakdown->time);
}

size_t breakdown_count_rows(const struct breakdown *breakdown, enum breakdown_level finest) {
    size_t count = 0;
    vec_each (row, &breakdown->rows)
        count += row->level <= finest;
    return count;
}

char *breakdown_label(const struct breakdown *breakdown, const struct breakdown_row *row) {
    const struct dict *dict = breakdown->run->dict;
    const struct thread *thread = &dict->threads.at[row->thread];
    const struct process *process = dict_thread_process(dict, row->thread);
    string_id host = thread_host(dict, row->thread);
    if (row->level == LEVEL_RUN)
        return xstrdup(breakdown->run->label);
    if (thread->pool)
        return row->level == LEVEL_NODE ? xstrdup("Pooled ranks")
               : row->level == LEVEL_PROCESS
                   ? xasprintf("%u processes %s", process->members, dict_text(dict, process->name))
                   : xasprintf("Mean of %u %s", thread->members, dict_text(dict, thread->name));
    if (row->level == LEVEL_NODE)
        return xasprintf("%s %s", origins_any_has(dict, ORIGIN_POOLED) ? "Kept ranks of" : "Node",
                         host ? dict_text(dict, host) : "[unknown]");
    if (row->level == LEVEL_THREAD)
        return xasprintf("Thread %d %s", thread->tid, dict_text(dict, thread->name));
    const char *name = dict_text(dict, process->name);
    return process->rank == NO_RANK
               ? xasprintf("Process %d %s", process->pid, name)
               : xasprintf("Rank %d, process %d %s", process->rank, process->pid, name);
}
