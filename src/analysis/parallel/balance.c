#include "analysis/parallel/balance.h"

#include <math.h>

#include "analysis/parallel/leads.h"
#include "base/clock.h"
#include "model/language_runtime.h"
#include "model/summary.h"

/* Of the slowest thread's time. */
#define WORKER_SHARE 0.05
/* Of the run's wall time. */
#define PACE_SHARE 0.25

static bool live_together(const struct thread *a, const struct thread *b) {
    return (!a->end_ns || b->start_ns < a->end_ns) && (!b->end_ns || a->start_ns < b->end_ns);
}

/* A member of an OpenMP team is a worker however little it was given to do. */
static bool is_worker(const struct dict *dict, const struct breakdown_row *slowest,
                      const struct breakdown_row *row) {
    const struct process *process = dict_thread_process(dict, row->thread);
    const struct process *main_process = dict_thread_process(dict, slowest->thread);
    if (!(row->seconds >= WORKER_SHARE * slowest->seconds || row->in_regions))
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
           balance->max_seconds >= PACE_SHARE * clock_seconds(run->end_ns - run->start_ns) &&
           !(balance->workers.count > 1 &&
             language_runtime_shares_threads(
                 run->dict, run->dict->threads.at[balance->workers.at[0]->thread].process));
}

static bool may_work(const struct breakdown *breakdown, const uint32_t *leads,
                     const struct breakdown_row *row) {
    return row->level == LEVEL_THREAD && row != &breakdown->rows.at[leads[row->thread]] &&
           !language_runtime_has_thread(breakdown->run->dict, row->thread);
}

/* The run's slowest thread; or if that is a lead, the slowest that it leads; or if it is a JVM's
 * own, the slowest of the others. */
static const struct breakdown_row *find_slowest(const struct breakdown *breakdown,
                                                const uint32_t *leads, bool is_runtimes) {
    const struct breakdown_row *whole = breakdown->rows.at, *slowest = NULL;
    uint32_t lead = leads[whole->thread];
    vec_each (row, &breakdown->rows)
        if ((is_runtimes || (lead && leads[row->thread] == lead)) &&
            may_work(breakdown, leads, row) && (!slowest || row->seconds > slowest->seconds))
            slowest = row;
    return slowest ? slowest : whole;
}

struct error *balance_init(struct balance *balance, struct run *run,
                           const struct breakdown *breakdown) {
    *balance = (struct balance){.max_seconds = breakdown->rows.at[0].seconds};
    if (summary_is(run->dict)) {
        balance->perfect_runtimes = balance->perfect_balance = NAN;
        return NULL;
    }
    AUTO_FREE uint32_t *leads = NULL;
    TRY(leads_find(run, breakdown, WORKER_SHARE, &leads));
    bool is_runtimes = language_runtime_has_thread(run->dict, breakdown->rows.at->thread);
    const struct breakdown_row *slowest = find_slowest(breakdown, leads, is_runtimes);
    if (is_runtimes)
        balance->max_seconds = slowest->seconds;
    double work_seconds = 0;
    vec_each (row, &breakdown->rows) {
        if (!may_work(breakdown, leads, row) || !is_worker(run->dict, slowest, row))
            continue;
        vec_push(&balance->workers, row);
        double work = row->work_seconds;
        if (leads[row->thread]) {
            const struct breakdown_row *lead = &breakdown->rows.at[leads[row->thread]];
            work += lead->work_seconds;
            balance->max_seconds = MAX(balance->max_seconds, lead->work_seconds + row->seconds);
            if (!balance->lead || lead->work_seconds > balance->lead->work_seconds)
                balance->lead = lead;
        }
        work_seconds += work;
        balance->max_work_seconds = MAX(balance->max_work_seconds, work);
    }
    balance->sets_pace = sets_pace(balance, breakdown);
    bool has_work = work_seconds > 0 && balance->sets_pace;
    balance->mean_work_seconds = has_work ? work_seconds / (double)balance->workers.count : 0;
    balance->perfect_runtimes = has_work ? balance->max_seconds / balance->max_work_seconds : NAN;
    balance->perfect_balance = has_work ? balance->max_seconds / balance->mean_work_seconds : NAN;
    return NULL;
}

/* A wait at a futex or for a thread is for another worker. One for a file is the file's, even
 * under MPI. */
static bool is_blocked_from_outside(const struct breakdown *breakdown, const struct wait_key *key) {
    const struct cause *cause = &key->cause;
    if (key->state == STATE_RUNNABLE || !key->stack ||
        (cause->awaited != AWAITS_OTHER && cause->awaited != AWAITS_CHILD))
        return false;
    return !category_is_runtime(breakdown->owners[key->stack].category) ||
           *dict_text(breakdown->run->dict, cause->object) == '/';
}

void balance_count_blocked(struct balance *balance, const struct breakdown *breakdown,
                           const struct waits *waits) {
    if (isnan(balance->perfect_runtimes))
        return;
    AUTO_FREE uint64_t *blocked_ns = xcalloc(breakdown->run->dict->threads.count, sizeof(uint64_t));
    vec_each (wait, &waits->entries)
        if (is_blocked_from_outside(breakdown, &wait->key))
            blocked_ns[wait->key.thread] += wait->durations.total_ns;
    double seconds = balance->max_seconds, work_seconds = balance->max_work_seconds, most = 0;
    vec_each (worker, &balance->workers) {
        double blocked = clock_seconds(blocked_ns[(*worker)->thread]);
        seconds = MAX(seconds, (*worker)->seconds + blocked);
        work_seconds = MAX(work_seconds, (*worker)->work_seconds + blocked);
        most = MAX(most, blocked);
    }
    balance->perfect_runtimes = seconds / work_seconds;
    balance->perfect_balance = seconds / MIN(balance->mean_work_seconds + most, work_seconds);
}

void balance_deinit(struct balance *balance) {
    vec_free(&balance->workers);
}
