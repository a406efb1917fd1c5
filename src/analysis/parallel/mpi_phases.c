#include "analysis/parallel/mpi_phases.h"

#include <stdio.h>

#include "analysis/categories/mpi_names.h"
#include "analysis/parallel/rounds.h"
#include "analysis/query/scan.h"
#include "analysis/table/ranking.h"
#include "base/text.h"

#define CLEAR_VOTE 0.6 /* of a branch's time */
#define NO_MEMBER UINT32_MAX

enum {
    MOST_SITES = 64, /* that can end a phase: those with the most time */
    NOISE_VARIANCES = 4,
    MERGE_SLACK = 16,
};

/* The time that each rank spent in a part of the call tree: a branch of work, or a site's call. */
struct part {
    struct {
        stack_id parent;
        uint32_t place; /* a stack id; of the samples in `parent`'s own code, their line */
        uint32_t is_line;
    } key;
    bool is_site;
    uint32_t call; /* of a site: its name, or 0 */
    uint32_t phase;
    VEC(struct rank_time {
        uint32_t rank;
        double seconds;
    }) times;
    double sum, squares;
    uint32_t voted_phase;
    double votes;
};

/* Each sample of work votes for the site that ends its round. */
struct vote {
    struct {
        uint32_t part, site;
    } key;
    double seconds;
};

struct search {
    const struct phase_samples *samples;
    const struct work_share *share;
    const u32_list *leads;
    MAP(struct part) parts; /* entry 0 takes the stacks that count for nothing */
    uint32_t *part_of_stack;
    uint32_t *rank_of_thread; /* an index into the leads, or NO_MEMBER */
    struct strtab names;      /* of calls */
    struct rounds rounds;
    MAP(struct vote) votes;
};

static void search_deinit(struct search *search) {
    vec_each (part, &search->parts)
        vec_free(&part->times);
    map_free(&search->parts);
    free(search->part_of_stack);
    free(search->rank_of_thread);
    strtab_deinit(&search->names);
    rounds_deinit(&search->rounds);
    map_free(&search->votes);
}

static bool is_start(const char *call) {
    return text_starts_with(call, "MPI_Init");
}

bool *mpi_find_start_and_end(const struct dict *dict, const struct owner *owners) {
    AUTO(strtab_deinit) struct strtab names = {0};
    AUTO_FREE uint32_t *calls = mpi_names_by_stack(&names, dict, owners);
    bool *found = xcalloc(dict->stacks.count, sizeof *found);
    for (stack_id stack = 1; stack < dict->stacks.count; stack++) {
        const char *call = calls[stack] ? strtab_text(&names, calls[stack]) : "";
        found[stack] = is_start(call) || !strcmp(call, "MPI_Finalize");
    }
    return found;
}

/* By stack id, to be freed: the program's call of MPI that it is in, or 0. */
static stack_id *find_sites(const struct dict *dict, const struct owner *owners) {
    stack_id *sites = xcalloc(dict->stacks.count, sizeof *sites);
    for (stack_id stack = 1; stack < dict->stacks.count; stack++) {
        stack_id parent = dict_stack_parent(dict, stack);
        bool is_progress_thread = owners[parent].category == CATEGORY_SYSTEM;
        if (owners[stack].category != CATEGORY_MPI)
            continue;
        if (sites[parent] || owners[parent].category == CATEGORY_MPI)
            sites[stack] = sites[parent];
        else if (parent > STACK_TRUNCATED && !is_progress_thread)
            sites[stack] = parent;
    }
    return sites;
}

static void cut_into_parts(struct search *search) {
    const struct dict *dict = search->samples->run->dict;
    AUTO_FREE stack_id *sites = find_sites(dict, search->samples->breakdown->owners);
    AUTO_FREE uint32_t *calls =
        mpi_names_by_stack(&search->names, dict, search->samples->breakdown->owners);
    AUTO_FREE bool *leads_to_site = xcalloc(dict->stacks.count, sizeof *leads_to_site);
    for (stack_id stack = (stack_id)dict->stacks.count; --stack;)
        leads_to_site[dict_stack_parent(dict, stack)] |= leads_to_site[stack] || sites[stack];
    uint32_t *parts = search->part_of_stack = xcalloc(dict->stacks.count, sizeof *parts);
    map_put(&search->parts, 0, 0, false);
    for (stack_id stack = 1; stack < dict->stacks.count; stack++) {
        stack_id parent = dict_stack_parent(dict, stack);
        const struct frame *frame = dict_stack_frame(dict, stack);
        if (sites[stack]) {
            parts[stack] = map_intern(&search->parts, sites[stack], 0, false);
            struct part *site = &search->parts.at[parts[stack]];
            site->is_site = true;
            site->call = site->call ? site->call : calls[stack];
        } else if (parent && !leads_to_site[parent]) {
            parts[stack] = parts[parent];
        } else if (frame->location && !(frame->key.flags & FRAME_RETURN)) {
            parts[stack] = map_intern(&search->parts, parent, frame->location, true);
        } else {
            parts[stack] = map_intern(&search->parts, parent, stack, false);
        }
    }
}

/* 0 for a sample that is neither a rank's work nor its wait at a site. */
static double seconds_of(const struct search *search, const struct record *sample) {
    if (search->rank_of_thread[sample->thread] == NO_MEMBER || !sample->stack)
        return 0;
    double seconds = phase_sample_seconds(search->samples, sample);
    if (search->parts.at[search->part_of_stack[sample->stack]].is_site)
        return seconds;
    return phase_is_wait(search->samples, sample->stack)
               ? 0
               : seconds * search->share->of(search->share, sample);
}

static int compare_ranks(const void *left, const void *right) {
    const struct rank_time *a = left, *b = right;
    return COMPARE(a->rank, b->rank);
}

static void merge_times(struct part *part) {
    vec_sort(&part->times, compare_ranks);
    size_t kept = 0;
    vec_each (time, &part->times) {
        if (kept && part->times.at[kept - 1].rank == time->rank)
            part->times.at[kept - 1].seconds += time->seconds;
        else
            part->times.at[kept++] = *time;
    }
    part->times.count = kept;
}

static void add_vote(struct search *search, const struct record *sample, double seconds) {
    stack_id wait = search->rounds.list.at[rounds_find(&search->rounds, 1, sample->time_ns)].wait;
    map_put(&search->votes, search->part_of_stack[sample->stack], search->part_of_stack[wait])
        ->seconds += seconds;
}

/* A rank's samples usually come together, which spares a table of all parts by all ranks. */
static struct error *measure_parts(struct search *search) {
    struct scan scan = scan_begin(search->samples->run, KIND(RECORD_SAMPLE),
                                  search->rounds.list.count ? 0 : SCAN_FOLD);
    scan_each (sample, &scan) {
        double seconds = seconds_of(search, sample);
        if (!seconds)
            continue;
        if (search->rounds.list.count)
            add_vote(search, sample, seconds);
        struct part *part = &search->parts.at[search->part_of_stack[sample->stack]];
        uint32_t rank = search->rank_of_thread[sample->thread];
        if (part->times.count > 2 * search->leads->count + MERGE_SLACK)
            merge_times(part);
        if (!part->times.count || vec_last(&part->times)->rank != rank)
            vec_push(&part->times, (struct rank_time){rank});
        vec_last(&part->times)->seconds += seconds;
    }
    vec_each (part, &search->parts) {
        merge_times(part);
        vec_each (time, &part->times) {
            part->sum += time->seconds;
            part->squares += time->seconds * time->seconds;
        }
    }
    return scan_end(&scan);
}

static const char *call_of(const struct search *search, const struct part *site) {
    return site->call ? strtab_text(&search->names, site->call) : "";
}

/* Ranks leave MPI_Init together, but no work leads up to it. */
static void start_phases(struct search *search, phase_list *phases) {
    uint32_t members = (uint32_t)search->leads->count;
    vec_push(phases, (struct phase){.members = members});
    AUTO(vec_free) ranking sites = {0};
    vec_each (part, &search->parts)
        if (part->is_site && part->sum && !is_start(call_of(search, part)))
            vec_push(&sites, (struct ranked){part->sum, map_index(&search->parts, part)});
    ranking_sort(&sites);
    for (size_t i = 0; i < MIN(sites.count, MOST_SITES); i++) {
        struct part *site = &search->parts.at[sites.at[i].id];
        site->phase = (uint32_t)phases->count;
        vec_push(phases, (struct phase){site->key.parent, .members = members});
        snprintf(vec_last(phases)->call, sizeof phases->at->call, "%s", call_of(search, site));
    }
}

static void count_votes(struct search *search) {
    vec_each (vote, &search->votes) {
        struct part *part = &search->parts.at[vote->key.part];
        uint32_t phase = search->parts.at[vote->key.site].phase;
        if (phase && vote->seconds > part->votes) {
            part->voted_phase = phase;
            part->votes = vote->seconds;
        }
    }
}

/* Each phase's time by rank so far. It is right when all ranks have the same. */
struct fit {
    size_t ranks, phase_count;
    double *seconds; /* by phase, then by rank */
    double *sums;    /* by phase */
};

static void fit_add(struct fit *fit, const struct part *part) {
    vec_each (time, &part->times)
        fit->seconds[part->phase * fit->ranks + time->rank] += time->seconds;
    fit->sums[part->phase] += part->sum;
}

/* The squares of the differences from the mean, summed over ranks. */
static double unevenness(const struct part *part, size_t ranks) {
    return part->squares - part->sum * part->sum / (double)ranks;
}

/* By how much the branch would make the phase more even. */
static double fit_gain(const struct fit *fit, const struct part *branch, uint32_t phase) {
    double covariance = -branch->sum * fit->sums[phase] / (double)fit->ranks;
    vec_each (time, &branch->times)
        covariance += time->seconds * fit->seconds[phase * fit->ranks + time->rank];
    return -2 * covariance - unevenness(branch, fit->ranks);
}

static uint32_t choose_phase(const struct fit *fit, const struct part *branch,
                             double period_seconds) {
    uint32_t vote = branch->votes >= CLEAR_VOTE * branch->sum ? branch->voted_phase : 0,
             best = vote;
    if (vote && unevenness(branch, fit->ranks) <= NOISE_VARIANCES * branch->sum * period_seconds)
        return vote;
    double best_gain = MAX(2 * fit_gain(fit, branch, vote), 0);
    for (uint32_t phase = 0; phase < fit->phase_count; phase++) {
        double gain = fit_gain(fit, branch, phase);
        if (gain > best_gain) {
            best = phase;
            best_gain = gain;
        }
    }
    return best;
}

static void assign_branches(struct search *search, size_t phase_count) {
    size_t ranks = search->leads->count;
    AUTO_FREE double *seconds = xcalloc(phase_count * ranks, sizeof *seconds);
    AUTO_FREE double *sums = xcalloc(phase_count, sizeof *sums);
    struct fit fit = {ranks, phase_count, seconds, sums};
    AUTO(vec_free) ranking branches = {0};
    vec_each (part, &search->parts) {
        if (part->is_site && part->phase)
            fit_add(&fit, part);
        else if (!part->is_site && part->sum)
            vec_push(&branches,
                     (struct ranked){unevenness(part, ranks), map_index(&search->parts, part)});
    }
    ranking_sort(&branches);
    vec_each (entry, &branches) {
        struct part *branch = &search->parts.at[entry->id];
        branch->phase = choose_phase(&fit, branch, search->samples->period_seconds);
        fit_add(&fit, branch);
    }
}

static struct error *add_work_to_rounds(struct search *search) {
    struct scan scan = scan_begin(search->samples->run, KIND(RECORD_SAMPLE), 0);
    scan_each (sample, &scan) {
        const struct part *part = &search->parts.at[search->part_of_stack[sample->stack]];
        double seconds = part->is_site ? 0 : seconds_of(search, sample);
        if (seconds)
            rounds_add_work(&search->rounds, rounds_find(&search->rounds, 1, sample->time_ns),
                            search->rank_of_thread[sample->thread], part->phase, seconds);
    }
    return scan_end(&scan);
}

/* The runtime's cost is what is left of the waits; the caller holds its sum against the whole run.
 */
static void measure_phases(struct search *search, phase_list *phases) {
    const struct phase_samples *samples = search->samples;
    AUTO_FREE double *turns = rounds_imbalance(&search->rounds, phases);
    AUTO(vec_free) member_works works = {0};
    for (uint32_t index = 0; index < phases->count; index++) {
        struct phase *phase = &phases->at[index];
        works.count = 0;
        vec_each (lead, search->leads)
            vec_push(&works, (struct member_work){*lead});
        double wait_seconds = 0;
        vec_each (part, &search->parts) {
            if (part->phase == index && part->is_site)
                wait_seconds += part->sum / phase->members;
            else if (part->phase == index)
                vec_each (time, &part->times)
                    works.at[time->rank].seconds += time->seconds;
        }
        phase_measure(phase, &works, turns[index], samples);
        phase->runtime_seconds = MAX(wait_seconds - phase_imbalance_seconds(phase), 0);
    }
}

static struct error *find_rounds(struct search *search) {
    const struct dict *dict = search->samples->run->dict;
    AUTO_FREE uint32_t *teams = xcalloc(dict->threads.count, sizeof *teams);
    for (thread_id thread = 0; thread < dict->threads.count; thread++)
        teams[thread] = search->rank_of_thread[thread] != NO_MEMBER;
    bool has_site = false;
    vec_each (part, &search->parts)
        has_site |= part->is_site && !is_start(call_of(search, part));
    return has_site ? rounds_init(&search->rounds, search->samples, teams, CATEGORY_MPI) : NULL;
}

static void number_ranks(struct search *search) {
    const struct dict *dict = search->samples->run->dict;
    AUTO_FREE uint32_t *numbers = xcalloc(dict->processes.count, sizeof *numbers);
    for (uint32_t rank = 0; rank < search->leads->count; rank++)
        numbers[dict->threads.at[search->leads->at[rank]].process] = rank + 1;
    search->rank_of_thread = xcalloc(dict->threads.count, sizeof(uint32_t));
    for (thread_id thread = 0; thread < dict->threads.count; thread++) {
        uint32_t number = numbers[dict->threads.at[thread].process];
        search->rank_of_thread[thread] = number ? number - 1 : NO_MEMBER;
    }
}

struct error *mpi_phases_init(struct mpi_phases *phases, const struct phase_samples *samples,
                              const u32_list *leads, const struct work_share *share) {
    const struct dict *dict = samples->run->dict;
    *phases = (struct mpi_phases){.of_stack = xcalloc(dict->stacks.count, sizeof(uint32_t))};
    AUTO(search_deinit) struct search search = {samples, share, leads};
    number_ranks(&search);
    cut_into_parts(&search);
    TRY(find_rounds(&search));
    TRY(measure_parts(&search));
    start_phases(&search, &phases->phases);
    phases->has_sites = phases->phases.count > 1;
    count_votes(&search);
    assign_branches(&search, phases->phases.count);
    if (phases->has_sites && search.rounds.list.count)
        TRY(add_work_to_rounds(&search));
    measure_phases(&search, &phases->phases);
    for (stack_id stack = 0; stack < dict->stacks.count; stack++)
        phases->of_stack[stack] = search.parts.at[search.part_of_stack[stack]].phase;
    return NULL;
}

void mpi_phases_deinit(struct mpi_phases *phases) {
    phase_list_free(&phases->phases);
    free(phases->of_stack);
}
