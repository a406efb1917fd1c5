#include "analysis/parallel/regions.h"

#include "analysis/parallel/rounds.h"
#include "analysis/query/scan.h"
#include "model/outlined.h"

static struct region_key key_of_call(const struct dict *dict, stack_id site) {
    const struct frame *frame = dict_stack_frame(dict, site);
    return (struct region_key){frame->key.addr, frame->symbol};
}

/* A body that ends in a jump leaves its callee in its place, so the call's other stacks count. */
struct call {
    struct region_key key;
    symbol_id body;
};

static uint32_t add_region(struct regions *regions, struct region_key key, stack_id site,
                           symbol_id body) {
    struct region *region = map_put(&regions->list, key);
    region->site = region->site ? region->site : site;
    region->body = body;
    return map_index(&regions->list, region);
}

void regions_init(struct regions *regions, const struct dict *dict,
                  const struct category_rules *rules) {
    *regions = (struct regions){.innermost = xcalloc(dict->stacks.count, sizeof(uint32_t)),
                                .outermost = xcalloc(dict->stacks.count, sizeof(uint32_t)),
                                .places = omp_places_find(dict, rules)};
    map_put(&regions->list, (struct region_key){0});
    const struct omp_place *places = regions->places;
    if (!places)
        return;
    AUTO(map_free) MAP(struct call) calls = {0};
    for (stack_id stack = 1; stack < dict->stacks.count; stack++)
        if (places[stack].site && omp_is_body(dict, places, stack) &&
            symbol_is_outlined(dict, dict_stack_symbol(dict, stack)))
            map_put(&calls, key_of_call(dict, places[stack].site))->body =
                dict_stack_symbol(dict, stack);
    for (stack_id stack = 1; stack < dict->stacks.count; stack++) {
        stack_id parent = dict_stack_parent(dict, stack), site = places[stack].site;
        symbol_id symbol = dict_stack_symbol(dict, stack);
        uint32_t region = regions->innermost[parent];
        if (site && site == parent) {
            const struct call *call = map_get(&calls, key_of_call(dict, site));
            region = call
                         ? add_region(regions, (struct region_key){0, call->body}, site, call->body)
                         : add_region(regions, key_of_call(dict, site), site, 0);
        } else if (places[stack].worker_entry == stack) {
            region = add_region(regions, (struct region_key){0, symbol}, 0, symbol);
        }
        regions->innermost[stack] = region;
        regions->outermost[stack] =
            regions->outermost[parent] ? regions->outermost[parent] : region;
    }
}

void regions_deinit(struct regions *regions) {
    vec_each (use, &regions->uses)
        vec_free(&use->works);
    map_free(&regions->uses);
    map_free(&regions->list);
    phase_list_free(&regions->phases);
    free(regions->innermost);
    free(regions->outermost);
    free(regions->places);
}

struct membership {
    struct {
        uint32_t use;
        thread_id thread;
    } key;
    double work_seconds;
};

typedef MAP(struct membership) membership_map;

static void add_sample(struct regions *regions, membership_map *members,
                       const struct phase_samples *samples, const struct record *sample,
                       struct region_use *use, bool is_lead) {
    double seconds = phase_sample_seconds(samples, sample);
    struct membership *member = map_put(members, map_index(&regions->uses, use), sample->thread);
    member->work_seconds += phase_is_wait(samples, sample->stack) ? 0 : seconds;
    if (is_lead && samples->breakdown->owners[sample->stack].category != CATEGORY_MPI)
        use->lead_seconds += seconds;
}

/* `pools` is by process: its threads that ran under the runtime. */
static struct error *gather(struct regions *regions, const struct phase_samples *samples,
                            const bool *is_lead, member_works *pools) {
    const struct dict *dict = samples->run->dict;
    AUTO(map_free) membership_map members = {0};
    AUTO_FREE bool *is_pooled = xcalloc(dict->threads.count, sizeof *is_pooled);
    struct scan scan = scan_begin(samples->run, KIND(RECORD_SAMPLE), SCAN_FOLD);
    scan_each (sample, &scan) {
        process_id process = dict->threads.at[sample->thread].process;
        uint32_t outer = regions->outermost[sample->stack];
        uint32_t inner = regions->innermost[sample->stack];
        is_pooled[sample->thread] |= outer || regions->places[sample->stack].stage == OMP_IN_POOL;
        if (!outer || !phase_sample_seconds(samples, sample))
            continue;
        add_sample(regions, &members, samples, sample,
                   map_put(&regions->uses, process, outer, false), is_lead[sample->thread]);
        if (inner != outer)
            add_sample(regions, &members, samples, sample,
                       map_put(&regions->uses, process, inner, true), is_lead[sample->thread]);
    }
    vec_each (member, &members)
        vec_push(&regions->uses.at[member->key.use].works,
                 (struct member_work){member->key.thread, member->work_seconds});
    for (thread_id thread = 0; thread < dict->threads.count; thread++)
        if (is_pooled[thread])
            vec_push(&pools[dict->threads.at[thread].process], (struct member_work){thread});
    return scan_end(&scan);
}

struct life_change {
    uint64_t time_ns;
    int change;
};

static int compare_changes(const void *left, const void *right) {
    const struct life_change *a = left, *b = right;
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
                                    : COMPARE(a->change, b->change);
}

static uint32_t count_most_alive(const struct dict *dict, const member_works *members) {
    AUTO(vec_free) VEC(struct life_change) changes = {0};
    vec_each (member, members) {
        const struct thread *thread = &dict->threads.at[member->thread];
        vec_push(&changes, (struct life_change){thread->start_ns, 1});
        if (thread->end_ns)
            vec_push(&changes, (struct life_change){thread->end_ns, -1});
    }
    vec_sort(&changes, compare_changes);
    int alive = 0, most = 1;
    vec_each (change, &changes) {
        alive += change->change;
        most = MAX(most, alive);
    }
    return (uint32_t)most;
}

/* One thread that does all of a region's work looks like a team of one, which is much rarer. */
static struct phase start_phase(const struct regions *regions, const struct dict *dict,
                                const struct region_use *use, const member_works *pool) {
    const struct region *region = &regions->list.at[use->key.region];
    struct phase phase = {region->site, region->body, .is_region = true,
                          .is_nested = use->key.is_nested,
                          .members = count_most_alive(dict, &use->works)};
    if (phase.members == 1 && !phase.is_nested) {
        phase.members = count_most_alive(dict, pool);
        phase.are_members_assumed = phase.members > 1;
    }
    return phase;
}

static struct error *measure_turns(struct regions *regions, const struct phase_samples *samples,
                                   double **ret) {
    const struct dict *dict = samples->run->dict;
    AUTO_FREE uint32_t *teams = xcalloc(dict->threads.count, sizeof *teams);
    vec_each (use, &regions->uses)
        vec_each (work, &use->works)
            teams[work->thread] = use->key.process + 1;
    AUTO(rounds_deinit) struct rounds rounds;
    TRY(rounds_init(&rounds, samples, teams, CATEGORY_OMP));
    if (rounds.list.count) {
        struct scan scan = scan_begin(samples->run, KIND(RECORD_SAMPLE), 0);
        scan_each (sample, &scan) {
            const struct region_use *use =
                map_get(&regions->uses, dict->threads.at[sample->thread].process,
                        regions->outermost[sample->stack], false);
            if (use && teams[sample->thread] && !phase_is_wait(samples, sample->stack))
                rounds_add_work(&rounds,
                                rounds_find(&rounds, teams[sample->thread], sample->time_ns),
                                sample->thread, map_index(&regions->uses, use),
                                phase_sample_seconds(samples, sample));
        }
        TRY(scan_end(&scan));
    }
    *ret = rounds_imbalance(&rounds, &regions->phases);
    return NULL;
}

struct error *regions_measure(struct regions *regions, const struct phase_samples *samples,
                              const bool *is_lead) {
    const struct dict *dict = samples->run->dict;
    if (regions->list.count == 1)
        return NULL;
    AUTO_FREE member_works *pools = xcalloc(dict->processes.count, sizeof *pools);
    struct error *error = gather(regions, samples, is_lead, pools);
    vec_each (use, &regions->uses)
        vec_push(&regions->phases, start_phase(regions, dict, use, &pools[use->key.process]));
    for (process_id process = 0; process < dict->processes.count; process++)
        vec_free(&pools[process]);
    TRY(error);
    AUTO_FREE double *turns = NULL;
    TRY(measure_turns(regions, samples, &turns));
    for (size_t i = 0; i < regions->uses.count; i++)
        phase_measure(&regions->phases.at[i], &regions->uses.at[i].works, turns[i],
                      samples->breakdown->rows.at->seconds, samples->period_seconds);
    return NULL;
}
