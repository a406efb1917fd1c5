#include "analysis/parallel/regions.h"

#include "analysis/parallel/omp_barriers.h"
#include "analysis/parallel/rounds.h"
#include "analysis/query/scan.h"
#include "base/text.h"
#include "model/origins.h"
#include "model/outlined.h"

#define MOST_OVERRUN 1.1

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
            regions->list.at[region].has_call_line |=
                text_starts_with(dict_symbol_name(dict, symbol), "__kmpc_");
        } else if (places[stack].worker_entry == stack) {
            region = add_region(regions, (struct region_key){0, symbol}, 0, symbol);
        }
        regions->innermost[stack] = region;
        regions->outermost[stack] =
            regions->outermost[parent] ? regions->outermost[parent] : region;
    }
}

void regions_deinit(struct regions *regions) {
    vec_each (use, &regions->uses) {
        vec_each (stretch, &use->stretches)
            vec_free(stretch);
        vec_free(&use->stretches);
        vec_free(&use->works);
    }
    map_free(&regions->uses);
    map_free(&regions->list);
    phase_list_free(&regions->phases);
    free(regions->innermost);
    free(regions->outermost);
    free(regions->places);
}

/* Where a thread or a stretch is in its list, plus 1. */
struct slot {
    struct {
        uint32_t use, stretch;
        thread_id thread;
    } key;
    size_t place;
};

#define ANY UINT32_MAX /* in a slot's key */

struct gathering {
    struct regions *regions;
    const struct phase_samples *samples;
    const bool *is_lead;
    const uint32_t *stretches; /* by stack id */
    MAP(struct slot) slots;
};

static void add_work(member_works *works, struct slot *slot, double seconds) {
    if (!slot->place) {
        vec_push(works, (struct member_work){slot->key.thread});
        slot->place = works->count;
    }
    works->at[slot->place - 1].seconds += seconds;
}

static void add_sample(struct gathering *gathering, const struct record *sample, uint32_t region,
                       bool is_nested) {
    const struct phase_samples *samples = gathering->samples;
    struct region_use *use =
        map_put(&gathering->regions->uses, samples->run->dict->threads.at[sample->thread].process,
                region, is_nested);
    uint32_t index = map_index(&gathering->regions->uses, use);
    double seconds = phase_sample_seconds(samples, sample);
    if (gathering->is_lead[sample->thread] &&
        samples->breakdown->owners[sample->stack].category != CATEGORY_MPI)
        use->lead_seconds += seconds;
    if (gathering->is_lead[sample->thread])
        use->most_seconds += seconds;
    if (phase_is_wait(samples, sample->stack))
        seconds = 0;
    add_work(&use->works, map_put(&gathering->slots, index, ANY, sample->thread), seconds);
    uint32_t number = gathering->stretches[sample->stack];
    struct slot *slot = map_put(&gathering->slots, index, number, ANY);
    if (!slot->place) {
        vec_extend(&use->stretches, use->stretches.count + 1);
        slot->place = use->stretches.count;
    }
    member_works *stretch = &use->stretches.at[slot->place - 1];
    add_work(stretch, map_put(&gathering->slots, index, number, sample->thread), seconds);
}

/* `pools` is by process: its threads that ran or slept under the runtime. */
static struct error *gather(struct regions *regions, const struct phase_samples *samples,
                            const bool *is_lead, member_works *pools) {
    const struct dict *dict = samples->run->dict;
    AUTO_FREE uint32_t *stretches = omp_stretches_find(dict, regions->places);
    struct gathering gathering = {regions, samples, is_lead, stretches};
    AUTO_FREE bool *is_pooled = xcalloc(dict->threads.count, sizeof *is_pooled);
    struct scan scan =
        scan_begin(samples->run, KIND(RECORD_SAMPLE) | KIND(RECORD_BLOCKED), SCAN_FOLD);
    scan_each (record, &scan) {
        uint32_t outer = regions->outermost[record->stack];
        uint32_t inner = regions->innermost[record->stack];
        is_pooled[record->thread] |= outer || regions->places[record->stack].stage == OMP_IN_POOL;
        if (!outer || record->kind != RECORD_SAMPLE || !phase_sample_seconds(samples, record))
            continue;
        add_sample(&gathering, record, outer, false);
        if (inner != outer)
            add_sample(&gathering, record, inner, true);
    }
    map_free(&gathering.slots);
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
    struct phase phase = {region->site,
                          region->body,
                          .is_region = true,
                          .has_call_line = region->has_call_line,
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

static void add_lead_stall(struct region_use *use, const struct dict *dict, const bool *is_lead,
                           const struct stalls *stalls) {
    if (!origins_any_has(dict, ORIGIN_SWITCHES))
        use->most_seconds = 0;
    vec_each (work, &use->works)
        if (use->most_seconds && is_lead[work->thread])
            use->most_seconds += stalls->threads[work->thread].sleeping_seconds +
                                 stalls->threads[work->thread].runnable_seconds;
}

/* Where barriers show more imbalance than the whole does, the slow threads are those of the worst
 * stretch. But a compiler may give each thread its own copy of a stretch. The stretches then add up
 * to more than the region lasted, and say nothing. */
static void measure(struct phase *phase, const struct region_use *use, double turns_seconds,
                    const struct phase_samples *samples) {
    double seconds = 0, most = 0, critical_seconds = 0;
    AUTO(vec_free) u32_list slow = {0};
    vec_each (works, &use->stretches) {
        struct phase stretch = {.members = phase->members};
        phase_measure(&stretch, works, 0, samples);
        seconds += phase_imbalance_seconds(&stretch);
        critical_seconds += stretch.critical_seconds;
        if (phase_imbalance_seconds(&stretch) > most) {
            most = phase_imbalance_seconds(&stretch);
            vec_free(&slow);
            slow = stretch.slow;
        } else {
            vec_free(&stretch.slow);
        }
    }
    if (use->most_seconds && critical_seconds > MOST_OVERRUN * use->most_seconds)
        seconds = 0;
    phase_measure(phase, &use->works, MAX(turns_seconds, seconds), samples);
    if (phase->takes_turns && 2 * seconds > turns_seconds) {
        phase->takes_turns = false;
        phase->slow = slow;
        slow = (u32_list){0};
    }
}

struct error *regions_measure(struct regions *regions, const struct phase_samples *samples,
                              const bool *is_lead, const struct stalls *stalls) {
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
    for (size_t i = 0; i < regions->uses.count; i++) {
        add_lead_stall(&regions->uses.at[i], dict, is_lead, stalls);
        measure(&regions->phases.at[i], &regions->uses.at[i], turns[i], samples);
    }
    return NULL;
}
