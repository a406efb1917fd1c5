#include "analysis/parallel/balance.h"

#include <math.h>

#include "base/clock.h"

/* Of the slowest thread's time. */
#define WORKER_SHARE 0.05
/* Of the run's wall time. */
#define PACE_SHARE 0.25

static bool live_together(const struct thread *a, const struct thread *b) {
    return (!a->end_ns || b->start_ns < a->end_ns) && (!b->end_ns || a->start_ns < b->end_ns);
}

/* A member of an OpenMP team is a worker however little it was given to do. */
static bool is_worker(const struct breakdown *breakdown, const struct breakdown_row *row) {
    const struct dict *dict = breakdown->run->dict;
    const struct breakdown_row *slowest = &breakdown->rows.at[0];
    const struct process *process = dict_thread_process(dict, row->thread);
    const struct process *main_process = dict_thread_process(dict, slowest->thread);
    if (row->level != LEVEL_THREAD ||
        !(row->seconds >= WORKER_SHARE * slowest->seconds || row->in_regions))
        return false;
    if (process->origin != main_process->origin)
        return true; /* another rank, whose clock may be another node's */
    return (process->name == main_process->name || process->rank != main_process->rank) &&
           (row->thread == slowest->thread ||
            live_together(&dict->threads.at[row->thread], &dict->threads.at[slowest->thread]));
}

static bool sets_pace(const struct balance *balance, const struct breakdown *breakdown) {
    const struct run *run = breakdown->run;
    bool is_one_process = true;
    vec_each (worker, &balance->workers) {
        const struct breakdown_row *row = *worker;
        if (row->in_regions || breakdown_weights(breakdown, row)[CATEGORY_MPI] ||
            dict_thread_process(run->dict, row->thread)->rank != NO_RANK)
            return true;
        is_one_process &= row->parent == balance->workers.at[0]->parent;
    }
    return is_one_process &&
           balance->max_seconds >= PACE_SHARE * clock_seconds(run->end_ns - run->start_ns);
}

void balance_init(struct balance *balance, const struct breakdown *breakdown) {
    *balance = (struct balance){.max_seconds = breakdown->rows.at[0].seconds};
    double work_seconds = 0;
    vec_each (row, &breakdown->rows) {
        if (!is_worker(breakdown, row))
            continue;
        vec_push(&balance->workers, row);
        work_seconds += row->work_seconds;
        balance->max_work_seconds = MAX(balance->max_work_seconds, row->work_seconds);
    }
    balance->sets_pace = sets_pace(balance, breakdown);
    bool has_work = work_seconds > 0 && balance->sets_pace;
    balance->mean_work_seconds = has_work ? work_seconds / (double)balance->workers.count : 0;
    balance->perfect_runtimes = has_work ? balance->max_seconds / balance->max_work_seconds : NAN;
    balance->perfect_balance = has_work ? balance->max_seconds / balance->mean_work_seconds : NAN;
}

void balance_deinit(struct balance *balance) {
    vec_free(&balance->workers);
}
