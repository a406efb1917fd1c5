#include "analysis/parallel/mpi_calls.h"

#include "analysis/categories/mpi_names.h"
#include "analysis/categories/owned_time.h"

static int compare_calls(const void *left, const void *right) {
    const struct mpi_call *a = left, *b = right;
    int order = COMPARE(b->spread.weight, a->spread.weight);
    return order ? order : strcmp(a->name, b->name);
}

struct rank_call {
    struct {
        process_id process;
        uint32_t call;
    } key;
    thread_id thread;
    uint64_t weight;
    double seconds;
};

static void sum_by_rank(struct mpi_calls *calls, const struct run *run,
                        const struct owned_time *owned, const uint32_t *stack_calls) {
    AUTO(map_free) MAP(struct rank_call) parts = {0};
    AUTO(map_free) MAP(struct { process_id key; }) ranks = {0};
    vec_each (share, &owned->shares) {
        stack_id stack = share->key.stack;
        if (owned->owners[stack].category != CATEGORY_MPI ||
            !(run->stack_match[stack] & MATCH_ANYWHERE))
            continue;
        process_id process = run->dict->threads.at[share->key.thread].process;
        struct rank_call *part = map_put(&parts, process, stack_calls[stack]);
        part->thread = part->weight ? MIN(part->thread, share->key.thread) : share->key.thread;
        part->weight += share->tally.weight;
        part->seconds += cpu_time_seconds(&owned->time, share->key.thread, share->tally.weight);
        if (stack_calls[stack])
            map_put(&ranks, process);
    }
    AUTO_FREE struct time_spread *spreads = xcalloc(strtab_count(&calls->names), sizeof *spreads);
    vec_each (part, &parts)
        time_spread_add(&spreads[part->key.call], part->thread, part->weight, part->seconds);
    for (uint32_t id = 0; id < strtab_count(&calls->names); id++) {
        struct mpi_call call = {id ? strtab_text(&calls->names, id) : "[no call]", spreads[id]};
        if (!call.spread.weight)
            continue;
        if (call.spread.count < ranks.count)
            call.spread.min_seconds = 0;
        call.mean_seconds = call.spread.sum_seconds / (double)MAX(ranks.count, call.spread.count);
        vec_push(&calls->calls, call);
    }
    vec_sort(&calls->calls, compare_calls);
}

struct error *mpi_calls_init(struct mpi_calls *calls, struct run *run,
                             const struct category_rules *rules) {
    *calls = (struct mpi_calls){0};
    const struct owned_time *owned;
    TRY(owned_time_of(run, rules, ATTRIBUTE_OWNER, &owned));
    AUTO_FREE uint32_t *stack_calls = mpi_names_by_stack(&calls->names, run->dict, owned->owners);
    sum_by_rank(calls, run, owned, stack_calls);
    return NULL;
}

void mpi_calls_deinit(struct mpi_calls *calls) {
    vec_free(&calls->calls);
    strtab_deinit(&calls->names);
}
