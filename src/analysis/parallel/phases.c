#include "analysis/parallel/phases.h"

#include <math.h>

#include "analysis/parallel/mpi_phases.h"
#include "analysis/parallel/regions.h"
#include "analysis/parallel/stalls.h"
#include "analysis/query/scan.h"
#include "base/clock.h"
#include "model/origins.h"

#define CROWDED 0.1
#define MOST_OVERRUN 1.05
#define OFFSET_SHARE 0.2 /* of an imbalance: a gain that counts as much */
/* Of all work: the most that may be in no phase and in no leading thread. */
#define STRAY_SHARE 0.1

enum {
    LEAST_SAMPLES = 50,         /* that the run's critical work must span for a prediction */
    LEAST_UNJOINED_SAMPLES = 4, /* that a region with no known opener must span to be listed */
};

/* A rank, or the one process. Its lead is the thread with the most work outside regions. */
struct team {
    const struct breakdown_row *lead;
    double critical_seconds, lead_seconds, runtime_seconds; /* in its outermost regions */
};

struct model {
    struct work_share share;
    const struct dict *dict;
    struct phase_samples samples;
    struct regions regions;
    struct mpi_phases mpi;
    struct stalls stalls;
    struct team *teams; /* by process id */
    u32_list leads;
    bool *is_lead;                     /* by thread id */
    double crowding;                   /* see stall_crowding */
    double stray_seconds, all_seconds; /* of work */
};

static void model_deinit(struct model *model) {
    phase_samples_deinit(&model->samples);
    regions_deinit(&model->regions);
    mpi_phases_deinit(&model->mpi);
    stalls_deinit(&model->stalls);
    free(model->teams);
    vec_free(&model->leads);
    free(model->is_lead);
}

static struct team *team_of(const struct model *model, thread_id thread) {
    return &model->teams[model->dict->threads.at[thread].process];
}

static void add_lead(struct model *model, const struct breakdown_row *row) {
    team_of(model, row->thread)->lead = row;
    model->is_lead[row->thread] = true;
    vec_push(&model->leads, row->thread);
}

/* A rank that is blocked nearly all the time is no worker, yet the others wait for it. */
static void add_idle_ranks(struct model *model, const struct breakdown *breakdown) {
    AUTO(map_free) MAP(struct { int32_t key; }) ranks = {0};
    vec_each (lead, &model->leads)
        map_put(&ranks, dict_thread_process(model->dict, *lead)->rank);
    string_id program = dict_thread_process(model->dict, model->leads.at[0])->name;
    vec_each (row, &breakdown->rows) {
        const struct process *process = dict_thread_process(model->dict, row->thread);
        if (row->level != LEVEL_THREAD || team_of(model, row->thread)->lead ||
            process->name != program)
            continue;
        if (process->rank != NO_RANK ? !map_get(&ranks, process->rank)
                                     : breakdown_weights(breakdown, row)[CATEGORY_MPI] > 0) {
            map_put(&ranks, process->rank);
            add_lead(model, row);
        }
    }
}

/* Threads are in the order of their ids, so the main one wins a tie. */
static void choose_leads(struct model *model, const struct balance *balance) {
    model->teams = xcalloc(model->dict->processes.count, sizeof *model->teams);
    model->is_lead = xcalloc(model->dict->threads.count, sizeof *model->is_lead);
    vec_each (worker, &balance->workers) {
        struct team *team = team_of(model, (*worker)->thread);
        if (!team->lead || (*worker)->serial_seconds > team->lead->serial_seconds)
            team->lead = *worker;
    }
    vec_each (worker, &balance->workers)
        if (team_of(model, (*worker)->thread)->lead == *worker)
            add_lead(model, *worker);
}

static struct phase *region_of(const struct model *model, const struct record *sample) {
    const struct regions *regions = &model->regions;
    uint32_t region = regions->outermost[sample->stack];
    const struct region_use *use =
        region ? map_get(&regions->uses, model->dict->threads.at[sample->thread].process, region, 0)
               : NULL;
    return use ? &regions->phases.at[map_index(&regions->uses, use)] : NULL;
}

static double share_of_work(const struct work_share *share, const struct record *sample) {
    const struct model *model = (const struct model *)share;
    const struct phase *region = region_of(model, sample);
    if (!region)
        return model->is_lead[sample->thread];
    return region->work_seconds ? region->critical_seconds / region->work_seconds / region->members
                                : 0;
}

/* The worst among the threads that the lead waits for. */
static double crowding(const struct model *model, const struct region_use *use) {
    double most = 0;
    vec_each (work, &use->works)
        if (!model->is_lead[work->thread])
            most = MAX(most, stall_crowding(&model->stalls.threads[work->thread]));
    return most;
}

static double crowding_of_all(const struct model *model, const struct balance *balance) {
    struct stall all = {0};
    vec_each (worker, &balance->workers) {
        all.runnable_seconds += model->stalls.threads[(*worker)->thread].runnable_seconds;
        all.running_seconds += model->stalls.threads[(*worker)->thread].running_seconds;
    }
    return stall_crowding(&all);
}

/* OpenMP's own cost is the lead's time in a region beyond what the slowest thread's work explains.
 */
static void sum_regions(struct model *model) {
    vec_each (use, &model->regions.uses) {
        struct phase *phase = &model->regions.phases.at[map_index(&model->regions.uses, use)];
        phase->runtime_seconds =
            MAX(use->lead_seconds - phase->critical_seconds * (1 + crowding(model, use)), 0);
        struct team *team = &model->teams[use->key.process];
        if (phase->is_nested)
            continue;
        team->critical_seconds += phase->critical_seconds;
        team->runtime_seconds += phase->runtime_seconds;
        team->lead_seconds += use->lead_seconds;
    }
}

/* The innermost function that does not work on its caller's behalf. */
static symbol_id working_function(const struct model *model, stack_id stack) {
    const struct owner *owners = model->samples.breakdown->owners;
    stack_id own = stack;
    while (own && owners[own].category >= CATEGORY_SYSTEM &&
           owners[own].category <= CATEGORY_MEMORY)
        own = dict_stack_parent(model->dict, own);
    return dict_stack_symbol(model->dict, own ? own : stack);
}

struct blame {
    struct {
        struct phase *phase;
        uint64_t function;
    } key;
    double seconds;
};

struct slow_member {
    struct {
        const struct phase *phase;
        uint64_t thread;
    } key;
};

struct most_blame {
    const struct phase *key;
    double seconds; /* of all its functions */
    double best_score;
};

struct blaming {
    MAP(struct blame) functions;
    MAP(struct slow_member) slow;
};

static void add_slow(struct blaming *blaming, const phase_list *phases) {
    vec_each (phase, phases)
        vec_each (thread, &phase->slow)
            map_put(&blaming->slow, phase, *thread);
}

/* Sums what the slow members do beyond the mean, or without any, all work. */
static void blame(struct blaming *blaming, struct phase *phase, thread_id member,
                  symbol_id function, double seconds) {
    if (phase->slow.count)
        seconds *= (map_get(&blaming->slow, phase, member) ? 1.0 / (double)phase->slow.count : 0) -
                   1.0 / phase->members;
    map_put(&blaming->functions, phase, function)->seconds += seconds;
}

/* The function whose even work would gain most. One that outweighs the whole imbalance is offset by
 * another, so that evening it out alone gains less, or loses. It is named if none gains much. */
static void choose_functions(const struct blaming *blaming) {
    AUTO(map_free) MAP(struct most_blame) phases = {0};
    vec_each (entry, &blaming->functions)
        map_put(&phases, entry->key.phase)->seconds += entry->seconds;
    vec_each (entry, &blaming->functions) {
        struct most_blame *phase = map_put(&phases, entry->key.phase);
        double gain = phase->seconds - fabs(phase->seconds - entry->seconds);
        double score = MAX(gain, MIN(entry->seconds, phase->seconds) * OFFSET_SHARE);
        if (score > phase->best_score) {
            phase->best_score = score;
            entry->key.phase->function = (symbol_id)entry->key.function;
        }
    }
}

/* Also measures the work that the model leaves out. */
static struct error *name_functions(struct model *model) {
    struct blaming blaming = {0};
    add_slow(&blaming, &model->regions.phases);
    add_slow(&blaming, &model->mpi.phases);
    struct scan scan = scan_begin(model->samples.run, KIND(RECORD_SAMPLE), SCAN_FOLD);
    scan_each (sample, &scan) {
        double seconds = phase_sample_seconds(&model->samples, sample);
        const struct breakdown_row *lead = team_of(model, sample->thread)->lead;
        if (!seconds || phase_is_wait(&model->samples, sample->stack))
            continue;
        symbol_id function = working_function(model, sample->stack);
        struct phase *region = region_of(model, sample);
        if (region)
            blame(&blaming, region, sample->thread, function, seconds);
        if (!lead)
            continue;
        blame(&blaming, &model->mpi.phases.at[model->mpi.of_stack[sample->stack]], lead->thread,
              function, seconds * share_of_work(&model->share, sample));
        model->all_seconds += seconds;
        model->stray_seconds += region || lead->thread == sample->thread ? 0 : seconds;
    }
    choose_functions(&blaming);
    map_free(&blaming.functions);
    map_free(&blaming.slow);
    return scan_end(&scan);
}

struct remainder {
    double runtime_seconds, blocked_seconds;
};

/* Divides the time that the phases' work and OpenMP leave unexplained. Spinning for a rank that has
 * lost its CPU, or that sleeps, is no cost of MPI's. */
static struct remainder divide_remainder(const struct model *model, double explained_seconds) {
    double elapsed = INFINITY, in_runtimes = INFINITY, blocked = 0, runnable = 0;
    vec_each (lead, &model->leads) {
        const struct team *team = team_of(model, *lead);
        const struct stall *stall = &model->stalls.threads[*lead];
        elapsed = MIN(elapsed, team->lead->seconds + stall->sleeping_seconds);
        in_runtimes =
            MIN(in_runtimes, team->lead->seconds - team->lead_seconds - team->lead->serial_seconds);
        double omp_sleep = MAX(team->critical_seconds - team->lead_seconds, 0);
        blocked += MAX(stall->sleeping_seconds - omp_sleep, 0);
    }
    for (thread_id thread = 0; thread < model->dict->threads.count; thread++)
        if (team_of(model, thread)->lead)
            runnable = MAX(runnable, model->stalls.threads[thread].runnable_seconds);
    double left = MAX(elapsed - explained_seconds, 0);
    blocked = MIN(MIN(blocked, model->stalls.any_sleep_seconds), left);
    double in_vain =
        model->leads.count > 1 ? explained_seconds * model->crowding / (1 + model->crowding) : 0;
    return (struct remainder){MAX(MIN(left - blocked, in_runtimes) - in_vain, 0),
                              MAX(blocked - runnable, 0)};
}

static void predict(struct model *model, struct phases *phases) {
    double critical = 0, even = 0, omp = 0, mpi = 0, ranks = (double)model->leads.count;
    vec_each (phase, &model->mpi.phases) {
        critical += phase->critical_seconds;
        even += phase->work_seconds;
        mpi += phase->runtime_seconds;
    }
    vec_each (use, &model->regions.uses) {
        const struct phase *phase = &model->regions.phases.at[map_index(&model->regions.uses, use)];
        if (!phase->is_nested && model->teams[use->key.process].lead) {
            even -= phase_imbalance_seconds(phase) / ranks;
            omp += phase->runtime_seconds / ranks;
        }
    }
    struct remainder left = divide_remainder(model, critical + omp);
    if (mpi > left.runtime_seconds)
        vec_each (phase, &model->mpi.phases)
            phase->runtime_seconds *= left.runtime_seconds / mpi;
    double runtimes = omp + left.runtime_seconds;
    phases->seconds = critical + runtimes + left.blocked_seconds;
    const struct run *run = model->samples.run;
    double wall =
        MAX(clock_seconds(run->end_ns - run->start_ns), model->samples.breakdown->rows.at->seconds);
    if (phases->seconds < LEAST_SAMPLES * model->samples.period_seconds || even <= 0)
        phases->doubt = "there are too few samples. Run longer, or raise -F";
    else if (model->mpi.has_sites && 2 * model->leads.count <= origins_whole(run->dict).rank_count)
        phases->doubt = "too many of the job's ranks are missing to tell what the others wait for";
    else if (critical > MOST_OVERRUN * wall)
        phases->doubt = "the phases add up to more than the run. They overlap, or keep step with "
                        "the samples: try another -F";
    bool is_supported = !phases->doubt;
    phases->perfect_runtimes = is_supported ? phases->seconds / (phases->seconds - runtimes) : NAN;
    phases->perfect_balance =
        is_supported ? phases->seconds / (phases->seconds - (critical - even)) : NAN;
}

struct region_row {
    struct {
        uint32_t region, is_nested;
    } key;
    struct phase *worst;
    double work, critical, runtime;
    uint32_t processes;
};

/* One row for all the processes of a region. It names the slow threads of the most uneven one.
 * A body that only makes tasks is over too soon to be joined, and its region has a row already. */
static void list_regions(struct model *model, phase_list *list) {
    AUTO(map_free) MAP(struct region_row) rows = {0};
    vec_each (use, &model->regions.uses) {
        struct phase *phase = &model->regions.phases.at[map_index(&model->regions.uses, use)];
        struct region_row *row = map_put(&rows, use->key.region, use->key.is_nested);
        if (!row->worst || phase_imbalance_seconds(phase) > phase_imbalance_seconds(row->worst))
            row->worst = phase;
        row->work += phase->work_seconds;
        row->critical += phase->critical_seconds;
        row->runtime += phase->runtime_seconds;
        row->processes++;
    }
    vec_each (row, &rows) {
        struct phase phase = *row->worst;
        double processes = (double)MAX(row->processes, model->leads.count);
        phase.work_seconds = row->work / processes;
        phase.critical_seconds = row->critical / processes;
        phase.runtime_seconds = row->runtime / processes;
        if (!phase.site &&
            phase_seconds(&phase) < LEAST_UNJOINED_SAMPLES * model->samples.period_seconds)
            continue;
        row->worst->slow = (u32_list){0};
        vec_push(list, phase);
    }
}

static int compare_phases(const void *left, const void *right) {
    const struct phase *a = left, *b = right;
    int order = COMPARE(phase_seconds(b), phase_seconds(a));
    return order                ? order
           : a->site != b->site ? COMPARE(a->site, b->site)
                                : COMPARE(a->body, b->body);
}

static void list_phases(struct model *model, struct phases *phases) {
    phase_list *list = &phases->list;
    list_regions(model, list);
    vec_each (phase, &model->mpi.phases) {
        if (!phases->explain_run || !model->mpi.has_sites ||
            phase_seconds(phase) < model->samples.period_seconds)
            continue;
        vec_push(list, *phase);
        phase->slow = (u32_list){0};
    }
    vec_sort(list, compare_phases);
}

static bool uses_mpi(const struct breakdown *breakdown) {
    for (stack_id stack = 0; stack < breakdown->run->dict->stacks.count; stack++)
        if (breakdown->owners[stack].category == CATEGORY_MPI)
            return true;
    return false;
}

/* Whether ranks share their work among threads of their own, whose phases no stack shows. */
static bool has_other_threads(const struct model *model, const struct balance *balance) {
    double all = 0, others = 0;
    vec_each (worker, &balance->workers) {
        all += (*worker)->work_seconds;
        others += model->is_lead[(*worker)->thread] ? 0 : (*worker)->work_seconds;
    }
    return others > STRAY_SHARE * all;
}

/* Processes that do not meet in MPI have no phases in common, unless a launcher made them a job. */
static bool is_explained(const struct model *model, const struct balance *balance) {
    bool is_job = model->leads.count == 1 ||
                  dict_thread_process(model->dict, model->leads.at[0])->rank != NO_RANK;
    return balance->sets_pace && !filter_chooses_stacks(model->samples.run->filter) &&
           !balance->lead && model->stray_seconds <= STRAY_SHARE * model->all_seconds &&
           (model->mpi.has_sites || (is_job && model->regions.uses.count));
}

static struct error *find_phases(struct phases *phases, struct run *run,
                                 const struct category_rules *rules,
                                 const struct breakdown *breakdown, const struct balance *balance) {
    AUTO(model_deinit) struct model model = {{share_of_work}, run->dict};
    regions_init(&model.regions, run->dict, rules);
    choose_leads(&model, balance);
    add_idle_ranks(&model, breakdown);
    if (model.regions.list.count == 1 &&
        (!uses_mpi(breakdown) || has_other_threads(&model, balance)))
        return NULL;
    TRY(phase_samples_init(&model.samples, run, breakdown));
    AUTO_FREE bool *is_outside = mpi_find_start_and_end(run->dict, breakdown->owners);
    TRY(stalls_init(&model.stalls, &model.samples, model.is_lead, is_outside));
    model.crowding = crowding_of_all(&model, balance);
    phases->is_crowded = model.samples.is_crowded = model.crowding >= CROWDED;
    TRY(regions_measure(&model.regions, &model.samples, model.is_lead, &model.stalls));
    sum_regions(&model);
    TRY(mpi_phases_init(&model.mpi, &model.samples, &model.leads, &model.share));
    TRY(name_functions(&model));
    phases->explain_run = is_explained(&model, balance);
    if (phases->explain_run)
        predict(&model, phases);
    list_phases(&model, phases);
    return NULL;
}

static void destroy(void *memo) {
    phase_list_free(&((struct phases *)memo)->list);
    free(memo);
}

struct error *phases_of(struct run *run, const struct category_rules *rules,
                        enum attribution attribution, const struct breakdown *breakdown,
                        const struct balance *balance, const struct phases **ret) {
    static const struct phases none;
    *ret = &none;
    if (!balance->workers.count || !(breakdown->rows.at->seconds > 0) ||
        (*ret = run_recall(run, destroy, attribution)))
        return NULL;
    struct phases *phases = xcalloc(1, sizeof *phases);
    *ret = phases;
    return run_remember(run, (struct memo){destroy, attribution, phases},
                        find_phases(phases, run, rules, breakdown, balance));
}

void phases_describe(const struct phases *phases, struct report *report) {
    if (phases->doubt)
        report_note(report, "No speed-up is predicted: %s.", phases->doubt);
    else if (phases->explain_run && phases->is_crowded)
        report_note(report, "The threads often waited for a CPU. Speed-ups are for a CPU each, and "
                            "the runtimes' own cost is uncertain.");
}

double phases_gain(const struct phases *phases, const struct phase *phase) {
    bool is_known = phases->explain_run && !phases->doubt && !phase->is_nested &&
                    phase_imbalance_seconds(phase) < phases->seconds;
    return is_known ? phases->seconds / (phases->seconds - phase_imbalance_seconds(phase)) : NAN;
}
