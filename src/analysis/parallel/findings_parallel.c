#include "analysis/parallel/findings_parallel.h"

#include <math.h>

#include "analysis/parallel/serial_time.h"
#include "analysis/query/findings.h"
#include "analysis/query/thread_order.h"
#include "analysis/sched/thread_activity.h"
#include "analysis/table/units.h"
#include "base/clock.h"

#define UNEVEN_RATIO 1.25     /* the most work over the mean of the rest */
#define NOISE_SIGMAS 4.0      /* high, as it is the largest of many that is tested */
#define SERIAL_SHARE 0.2      /* of the slowest thread's time */
#define WAITING_SHARE 0.2     /* of the time that workers wanted a CPU */
#define WAITING_RUN_SHARE 0.1 /* of the run's length */
#define STABLE_PERCENT 80.0

enum {
    TRUSTED_SAMPLES = 400, /* shares are then good to 5 points */
    RESTLESS_MIGRATIONS = 10,
};

struct evidence {
    const struct dict *dict;
    const struct breakdown *breakdown;
    const struct balance *balance;
    struct report *report;
};

/* A run of neighbours in the list of workers. */
struct team {
    const struct breakdown_row *const *at;
    size_t count;
};

struct spread {
    size_t count;
    double sum, most;
    thread_id most_thread;
};

static void spread_add(struct spread *spread, thread_id thread, double seconds) {
    if (!spread->count++ || seconds > spread->most) {
        spread->most = seconds;
        spread->most_thread = thread;
    }
    spread->sum += seconds;
}

static double spread_mean_of_rest(const struct spread *spread) {
    return (spread->sum - spread->most) / (double)(spread->count - 1);
}

/* How much more the busiest does than the rest; 0 unless that is large and beyond noise. */
static double spread_excess(const struct evidence *evidence, const struct spread *spread) {
    if (spread->count < 2)
        return 0;
    const struct thread_time *time = &evidence->breakdown->time.threads[spread->most_thread];
    double sample_seconds = time->seconds / (double)MAX(time->tally.samples, 1);
    double rest = spread_mean_of_rest(spread), excess = spread->most - rest;
    bool matters = spread->most >= UNEVEN_RATIO * rest &&
                   excess >= 0.1 * evidence->balance->max_seconds &&
                   excess >= NOISE_SIGMAS * sqrt((spread->most + rest) * sample_seconds);
    return matters ? excess : 0;
}

static uint32_t ancestor(const struct evidence *evidence, const struct breakdown_row *row,
                         enum breakdown_level level) {
    const struct breakdown_row *rows = evidence->breakdown->rows.at;
    while (row->level > level)
        row = &rows[row->parent];
    return (uint32_t)(row - rows);
}

/* Steps a zeroed team through the workers of each node or process. */
static bool next_team(const struct evidence *evidence, enum breakdown_level level,
                      struct team *team) {
    const struct balance *balance = evidence->balance;
    team->at = team->at ? team->at + team->count : balance->workers.at;
    size_t left = balance->workers.count - (size_t)(team->at - balance->workers.at);
    for (team->count = 0; team->count < left; team->count++)
        if (ancestor(evidence, team->at[team->count], level) !=
            ancestor(evidence, *team->at, level))
            break;
    return team->count;
}

static void find_short_run(const struct evidence *evidence) {
    uint64_t samples = evidence->breakdown->time.total.samples;
    if (samples && samples < TRUSTED_SAMPLES)
        findings_add(evidence->report, "short_run",
                     "The run is too short to trust small differences: run longer, or raise -F.",
                     "with %llu sample%s, a share can be off by %.0f points",
                     (unsigned long long)samples, plural(samples), 98 / sqrt((double)samples));
}

/* Ranks are compared by their busiest threads, which is what the others wait for. A launcher that
 * was recorded whole gives no ranks, so there the processes that use MPI stand for them. */
static void find_slow_rank(const struct evidence *evidence) {
    const struct breakdown *breakdown = evidence->breakdown;
    struct rank_work {
        int64_t key;
        const struct breakdown_row *busiest;
    };
    AUTO(map_free) MAP(struct rank_work) ranks = {0};
    vec_each (row, &breakdown->rows) {
        const struct process *process = dict_thread_process(evidence->dict, row->thread);
        if (row->level != LEVEL_PROCESS || process->members ||
            (process->rank == NO_RANK && !breakdown_weights(breakdown, row)[CATEGORY_MPI]))
            continue;
        if (process->rank == NO_RANK &&
            process->name != dict_thread_process(evidence->dict, breakdown->rows.at->thread)->name)
            continue;
        struct rank_work *rank =
            map_put(&ranks, process->rank != NO_RANK ? process->rank : breakdown->rows.at - row);
        if (!rank->busiest || row->work_seconds > rank->busiest->work_seconds)
            rank->busiest = row;
    }
    struct spread spread = {0};
    vec_each (rank, &ranks)
        spread_add(&spread, rank->busiest->thread, rank->busiest->work_seconds);
    vec_each (row, &breakdown->rows) {
        const struct thread *thread = &evidence->dict->threads.at[row->thread];
        if (spread.count && row->level == LEVEL_THREAD && thread->pool == POOL_BUSIEST) {
            spread.count += thread->members;
            spread.sum += thread->members * row->work_seconds;
        }
    }
    if (!spread_excess(evidence, &spread))
        return;
    const struct process *process = dict_thread_process(evidence->dict, spread.most_thread);
    bool ranked = process->rank != NO_RANK;
    const char *host = dict_text(evidence->dict, thread_host(evidence->dict, spread.most_thread));
    AUTO_FREE char *message =
        xasprintf("%s %d%s%s works longer than the other ranks: even out the work, or check its "
                  "node.",
                  ranked ? "Rank" : "Process", ranked ? process->rank : process->pid,
                  *host ? " on " : "", host);
    findings_add(evidence->report, "slow_rank", message,
                 "%.2f s outside the parallel runtimes, against a mean of %.2f s in the others",
                 spread.most, spread_mean_of_rest(&spread));
}

static size_t count_in_regions(struct team team) {
    size_t count = 0;
    for (size_t i = 0; i < team.count; i++)
        count += team.at[i]->in_regions;
    return count;
}

static bool has_stacks(const struct dict *dict, thread_id thread) {
    return dict->origins.at[dict_thread_process(dict, thread)->origin].stacks == STACKS_FULL;
}

/* A main thread's work outside parallel regions, in a process that has some. */
static double serial_seconds(const struct dict *dict, const struct breakdown_row *row) {
    return thread_is_main(dict, row->thread) && has_stacks(dict, row->thread) ? row->serial_seconds
                                                                              : 0;
}

/* A bound that spares most jobs a pass over their samples. */
static double most_seconds_alone(const struct run *run, struct team team,
                                 const struct breakdown_row *row) {
    double most = row->work_seconds;
    for (size_t i = 0; i < team.count; i++)
        if (team.at[i] != row)
            most = MIN(most, clock_seconds(run->end_ns - run->start_ns) - team.at[i]->work_seconds);
    return most;
}

/* Where stacks do not show the regions, or there are none, it is the time that it works alone. */
static struct error *measure_serial_time(const struct evidence *evidence, struct run *run,
                                         struct spread *ret) {
    const struct dict *dict = evidence->dict;
    AUTO_FREE bool *by_time = xcalloc(dict->processes.count, sizeof *by_time);
    bool any_by_time = false;
    for (struct team team = {0}; next_team(evidence, LEVEL_PROCESS, &team);) {
        bool has_regions = count_in_regions(team) >= 2;
        for (size_t i = 0; i < team.count; i++) {
            const struct breakdown_row *row = team.at[i];
            if (has_regions && has_stacks(dict, row->thread))
                spread_add(ret, row->thread, serial_seconds(dict, row));
            else if (team.count >= 2 && thread_is_main(dict, row->thread) &&
                     most_seconds_alone(run, team, row) >=
                         SERIAL_SHARE * evidence->balance->max_seconds)
                any_by_time = by_time[dict->threads.at[row->thread].process] = true;
        }
    }
    if (!any_by_time)
        return NULL;
    AUTO_FREE uint64_t *weights = xcalloc(dict->threads.count, sizeof *weights);
    TRY(serial_time_find(run, evidence->breakdown, by_time, weights));
    for (thread_id id = 0; id < dict->threads.count; id++)
        spread_add(ret, id, cpu_time_seconds(&evidence->breakdown->time, id, weights[id]));
    return NULL;
}

static struct error *find_serial_time(const struct evidence *evidence, struct run *run) {
    struct spread serial = {0};
    const struct breakdown_row *lead = evidence->balance->lead;
    if (lead)
        spread_add(&serial, lead->thread, lead->work_seconds);
    TRY(measure_serial_time(evidence, run, &serial));
    if (serial.most < SERIAL_SHARE * evidence->balance->max_seconds)
        return NULL;
    AUTO_FREE char *name = thread_describe(evidence->dict, serial.most_thread);
    findings_add(evidence->report, "serial_time",
                 "Much of the work is serial, so more threads will not speed it up.",
                 "%s works alone for %.2f s, %.0f%% of the slowest thread's time", name,
                 serial.most, 100 * serial.most / evidence->balance->max_seconds);
    return NULL;
}

/* The members of an OpenMP or TBB team, by their work in regions. In a process without one, the
 * threads that are named like the last, as a pool's are; the main thread often has another job. */
static struct spread spread_of_team(const struct dict *dict, struct team team) {
    bool has_regions = count_in_regions(team) >= 2;
    string_id pool_name = dict->threads.at[team.at[team.count - 1]->thread].name;
    struct spread spread = {0};
    for (size_t i = 0; i < team.count; i++) {
        const struct breakdown_row *row = team.at[i];
        if (has_regions && row->in_regions)
            spread_add(&spread, row->thread, row->work_seconds - serial_seconds(dict, row));
        else if (!has_regions && !thread_is_main(dict, row->thread) &&
                 dict->threads.at[row->thread].name == pool_name)
            spread_add(&spread, row->thread, row->work_seconds);
    }
    return spread;
}

static void find_thread_imbalance(const struct evidence *evidence) {
    struct spread worst = {0};
    for (struct team team = {0}; next_team(evidence, LEVEL_PROCESS, &team);) {
        struct spread spread = spread_of_team(evidence->dict, team);
        if (spread_excess(evidence, &spread) > spread_excess(evidence, &worst))
            worst = spread;
    }
    if (!worst.count)
        return;
    AUTO_FREE char *name = thread_describe(evidence->dict, worst.most_thread);
    findings_add(evidence->report, "thread_imbalance",
                 "The threads' work is uneven: try smaller pieces or a dynamic schedule.",
                 "%s works for %.2f s, against a mean of %.2f s in the others", name, worst.most,
                 spread_mean_of_rest(&worst));
}

struct node_cpu {
    struct {
        string_id host;
        uint32_t cpu;
    } key;
};

struct node_cpus {
    string_id key;
    size_t count;
};

typedef MAP(struct node_cpus) node_cpu_counts;

static void count_cpus_used(const struct evidence *evidence, const struct run_activity *activity,
                            node_cpu_counts *ret) {
    AUTO_FREE bool *is_worker = xcalloc(evidence->dict->threads.count, sizeof(bool));
    vec_each (worker, &evidence->balance->workers)
        is_worker[(*worker)->thread] = true;
    AUTO(map_free) MAP(struct node_cpu) used = {0};
    vec_each (use, &activity->cpus)
        if (is_worker[use->key.thread])
            map_put(&used, thread_host(evidence->dict, use->key.thread), use->key.cpu);
    vec_each (cpu, &used)
        map_put(ret, cpu->key.host)->count++;
}

/* Waiting alone may be the doing of another program, so the workers must also outnumber the CPUs
 * that they ran on, and those that any one was allowed, and want them at the same time. Names the
 * first such node. */
static bool find_oversubscription(const struct evidence *evidence,
                                  const struct run_activity *activity) {
    const struct run *run = evidence->breakdown->run;
    AUTO(map_free) node_cpu_counts nodes = {0};
    count_cpus_used(evidence, activity, &nodes);
    for (struct team team = {0}; next_team(evidence, LEVEL_NODE, &team);) {
        string_id host = thread_host(evidence->dict, team.at[0]->thread);
        size_t cpus = map_put(&nodes, host)->count;
        uint64_t waiting_ns = 0, running_ns = 0, longest_ns = 0;
        for (size_t i = 0; i < team.count; i++) {
            cpus = MAX(cpus, evidence->dict->threads.at[team.at[i]->thread].cpus_allowed);
            const uint64_t *ns = activity->threads[team.at[i]->thread].ns;
            waiting_ns += ns[ACTIVITY_RUNNABLE];
            running_ns += ns[ACTIVITY_RUNNING];
            longest_ns = MAX(longest_ns,
                             ns[ACTIVITY_RUNNABLE] + ns[ACTIVITY_RUNNING] + ns[ACTIVITY_SLEEPING]);
        }
        double waiting_percent = percent_of(waiting_ns, waiting_ns + running_ns);
        if (!cpus || team.count <= cpus || waiting_percent < 100 * WAITING_SHARE ||
            waiting_ns + running_ns <= cpus * longest_ns ||
            (double)waiting_ns < WAITING_RUN_SHARE * (double)(run->end_ns - run->start_ns))
            continue;
        findings_add(evidence->report, "oversubscription",
                     "There are more busy threads than CPUs: use fewer, or widen their binding.",
                     "%zu threads share %zu CPU%s%s%s, and wait for one %.0f%% of the time that "
                     "they could run (%.2f s)",
                     team.count, cpus, plural(cpus), host ? " on " : "",
                     dict_text(evidence->dict, host), waiting_percent, clock_seconds(waiting_ns));
        return true;
    }
    return false;
}

/* Only MPI and OpenMP jobs are expected to be pinned, and only moves that happened count. */
static void find_unpinned(const struct evidence *evidence, const struct run_activity *activity) {
    size_t restless = 0;
    uint64_t migrations = 0;
    double least_stable = 100;
    vec_each (worker, &evidence->balance->workers) {
        thread_id id = (*worker)->thread;
        const struct thread_activity *thread = &activity->threads[id];
        bool is_hpc = (*worker)->in_regions || dict_thread_process(evidence->dict, id)->rank >= 0;
        if (!is_hpc || evidence->dict->threads.at[id].cpus_allowed == 1 ||
            thread->migrations < RESTLESS_MIGRATIONS ||
            thread_stability_percent(thread) >= STABLE_PERCENT)
            continue;
        restless++;
        migrations += thread->migrations;
        least_stable = MIN(least_stable, thread_stability_percent(thread));
    }
    if (restless)
        findings_add(evidence->report, "unpinned_threads",
                     "Threads move between CPUs and lose their caches: set OMP_PROC_BIND, or bind "
                     "the ranks.",
                     "%zu of %zu threads moved %llu times in all; one spent only %.0f%% of its "
                     "time on any one CPU",
                     restless, evidence->balance->workers.count, (unsigned long long)migrations,
                     least_stable);
}

struct error *findings_add_parallel(struct run *run, const struct breakdown *breakdown,
                                    const struct balance *balance, struct report *report) {
    struct evidence evidence = {run->dict, breakdown, balance, report};
    find_short_run(&evidence);
    if (!(balance->max_seconds > 0))
        return NULL;
    find_slow_rank(&evidence);
    if (balance->workers.count < 2)
        return NULL;
    if (balance->sets_pace) {
        TRY(find_serial_time(&evidence, run));
        find_thread_imbalance(&evidence);
    }
    const struct run_activity *activity;
    TRY(run_activity_of(run, &activity));
    if (!find_oversubscription(&evidence, activity))
        find_unpinned(&evidence, activity);
    return NULL;
}
