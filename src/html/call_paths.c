#include "html/call_paths.h"

#include "analysis/query/profile.h"
#include "analysis/sched/waits.h"
#include "analysis/stacks/heavy_tree.h"
#include "analysis/table/ranking.h"

/* Weights are percentages, summed over the series and the waits. */
struct folding {
    struct call_paths *paths;
    const struct categories *categories;
    VEC(struct heavy_run) runs;
    u32_list *ends;    /* by run: the stacks that were sampled or waited in */
    ranking functions; /* by the weight of their own samples */
    bool *is_named;    /* by function: whether it keeps its name in a folded path */
    struct heavy_tree tree;
    uint32_t *path_of_node; /* with HEAVY_BELOW, that of its nearest kept caller */
};

static void folding_deinit(struct folding *folding) {
    for (size_t i = 0; i < folding->runs.count; i++) {
        free(folding->runs.at[i].weights);
        vec_free(&folding->ends[i]);
    }
    vec_free(&folding->runs);
    free(folding->ends);
    vec_free(&folding->functions);
    free(folding->is_named);
    heavy_tree_deinit(&folding->tree);
    free(folding->path_of_node);
}

/* That which was called, whatever is inlined into it. */
static uint32_t function_of(struct folding *folding, size_t index, stack_id stack) {
    return symbol_index_id(&folding->paths->symbol_index, index,
                           dict_stack_symbol(folding->runs.at[index].dict, stack));
}

static void add_share(struct folding *folding, size_t index, stack_id stack, double share) {
    if (!(folding->paths->series.runs[index]->stack_match[stack] & MATCH_ANYWHERE))
        return;
    float *weight = &folding->runs.at[index].weights[stack];
    if (!*weight)
        vec_push(&folding->ends[index], stack);
    *weight += (float)(share + 1e-30); /* a sample may weigh nothing */
    uint32_t function = function_of(folding, index, stack);
    vec_extend(&folding->functions, (size_t)function + 1);
    folding->functions.at[function].figure += share;
}

static struct error *weigh_stacks(struct folding *folding, size_t index) {
    struct run *run = folding->paths->series.runs[index];
    struct run_paths *own = &folding->paths->runs.at[index];
    own->of_stack = xcalloc(run->dict->stacks.count, sizeof *own->of_stack);
    float *weights = xcalloc(run->dict->stacks.count, sizeof *weights);
    vec_push(&folding->runs, (struct heavy_run){run->dict, weights, own->of_stack});
    vec_each (entry, &run->profile->entries)
        add_share(folding, index, entry->key.stack,
                  percent_of(entry->tally.weight, run->profile->totals[entry->key.event].weight));
    const struct waits *waits;
    TRY(waits_of(run, &waits));
    vec_each (wait, &waits->entries)
        own->has_wait_stacks |= wait->key.stack != 0;
    if (own->has_wait_stacks)
        vec_each (wait, &waits->entries)
            add_share(folding, index, wait->key.stack,
                      percent_of(wait->durations.total_ns, waits->total_ns));
    return NULL;
}

static void choose_functions(struct folding *folding, size_t limit) {
    ranking *functions = &folding->functions;
    for (uint32_t id = 0; id < functions->count; id++)
        functions->at[id].id = id;
    ranking_sort(functions);
    folding->is_named = xcalloc(functions->count, sizeof *folding->is_named);
    for (size_t i = 0; i < MIN(functions->count, limit); i++)
        folding->is_named[functions->at[i].id] = true;
}

static uint32_t add_path(struct call_paths *paths, uint32_t parent, uint32_t function,
                         bool is_inlined, uint32_t category) {
    struct call_path *path = map_put(&paths->all, parent, function, is_inlined);
    path->category = category;
    return map_index(&paths->all, path);
}

static void keep_nodes(struct folding *folding, double least_weight) {
    struct call_paths *paths = folding->paths;
    map_clear(&paths->all);
    map_put(&paths->all, 0, PATHS_FOLDED, true); /* like no other path */
    for (uint32_t id = 1; id < folding->tree.nodes.count; id++) {
        const struct heavy_node *node = &folding->tree.nodes.at[id];
        uint32_t path = folding->path_of_node[node->key.parent];
        if (path & HEAVY_BELOW || node->weight <= least_weight) {
            path |= HEAVY_BELOW;
        } else {
            path = add_path(paths, path, node->key.function, node->key.is_inlined,
                            folding->categories->runs.at[node->run].columns[node->stack]);
            paths->all.at[path].is_guessed = node->is_guessed;
        }
        folding->path_of_node[id] = path;
    }
}

static uint32_t path_of_end(struct folding *folding, size_t index, stack_id stack) {
    uint32_t node = folding->runs.at[index].nodes[stack];
    uint32_t path = folding->path_of_node[node & ~HEAVY_BELOW];
    if (!((node | path) & HEAVY_BELOW))
        return path;
    uint32_t category = folding->categories->runs.at[index].columns[stack];
    uint32_t function = function_of(folding, index, stack);
    path = add_path(folding->paths, path & ~HEAVY_BELOW, PATHS_FOLDED, false, category);
    return folding->is_named[function] ? add_path(folding->paths, path, function, false, category)
                                       : path;
}

static bool fits(struct folding *folding, size_t limit) {
    for (size_t i = 0; i < folding->runs.count; i++)
        vec_each (stack, &folding->ends[i]) {
            path_of_end(folding, i, *stack);
            if (folding->paths->all.count > limit)
                return false;
        }
    return true;
}

/* The nodes make way for the paths. */
static void name_paths(struct folding *folding, size_t index) {
    const struct heavy_run *run = &folding->runs.at[index];
    AUTO(vec_free) u32_list paths = {0};
    vec_each (stack, &folding->ends[index])
        vec_push(&paths, path_of_end(folding, index, *stack));
    memset(run->nodes, 0, run->dict->stacks.count * sizeof *run->nodes);
    for (size_t i = 0; i < paths.count; i++)
        run->nodes[folding->ends[index].at[i]] = paths.at[i];
}

struct error *call_paths_init(struct call_paths *paths, struct run *const *runs, size_t run_count,
                              const struct categories *categories, bool with_inlines,
                              size_t limit) {
    *paths = (struct call_paths){0};
    symbol_index_init(&paths->symbol_index, runs, run_count, INDEX_BY_NAME);
    TRY(series_init(&paths->series, runs, run_count));
    vec_extend(&paths->runs, run_count);
    AUTO(folding_deinit)
    struct folding folding = {paths, categories, .ends = xcalloc(run_count, sizeof(u32_list))};
    for (size_t i = 0; i < run_count; i++)
        TRY(weigh_stacks(&folding, i));
    choose_functions(&folding, limit / 4);
    heavy_tree_init(&folding.tree, &paths->symbol_index, folding.runs.at, run_count, with_inlines,
                    limit);
    folding.path_of_node = xcalloc(folding.tree.nodes.count, sizeof *folding.path_of_node);
    for (size_t kept = limit;; kept = kept * 2 / 3) {
        keep_nodes(&folding, heavy_tree_cut_off(&folding.tree, kept));
        if (!kept || fits(&folding, limit))
            break;
    }
    for (size_t i = 0; i < run_count; i++)
        name_paths(&folding, i);
    return NULL;
}

void call_paths_deinit(struct call_paths *paths) {
    vec_each (run, &paths->runs)
        free(run->of_stack);
    vec_free(&paths->runs);
    map_free(&paths->all);
    series_deinit(&paths->series);
    symbol_index_deinit(&paths->symbol_index);
}

void call_paths_forget_stacks(struct call_paths *paths, size_t index) {
    free(paths->runs.at[index].of_stack);
    paths->runs.at[index].of_stack = NULL;
}
