#include "html/call_paths.h"

#include "analysis/query/profile.h"
#include "analysis/sched/waits.h"
#include "analysis/table/ranking.h"

/* Of a node of the call tree. Shares are percentages, summed over the series and the waits. */
struct weighed {
    double own_share, share;
    uint32_t category;
    bool has_category;
    uint32_t path;     /* its own, or that of its nearest kept caller */
    uint32_t own_path; /* where its own samples go */
};

typedef VEC(struct weighed) weighed_list;

static void add_share(const struct run *run, double *shares, stack_id stack, double share) {
    if (run->stack_match[stack] & MATCH_ANYWHERE)
        shares[stack] += share + 1e-30; /* a sample may weigh nothing */
}

static struct error *weigh_stacks(struct run *run, struct run_paths *own, double *shares) {
    vec_each (entry, &run->profile->entries)
        add_share(run, shares, entry->key.stack,
                  percent_of(entry->tally.weight, run->profile->totals[entry->key.event].weight));
    const struct waits *waits;
    TRY(waits_of(run, &waits));
    vec_each (wait, &waits->entries)
        own->has_wait_stacks |= wait->key.stack != 0;
    if (own->has_wait_stacks)
        vec_each (wait, &waits->entries)
            add_share(run, shares, wait->key.stack,
                      percent_of(wait->durations.total_ns, waits->total_ns));
    return NULL;
}

/* Leaves nodes of the call tree in `of_stack`. */
static struct error *place_run(struct call_paths *paths, size_t index, const uint32_t *columns,
                               unsigned flags, weighed_list *nodes) {
    struct run *run = paths->tree.series.runs[index];
    struct run_paths *own = &paths->runs.at[index];
    size_t count = run->dict->stacks.count;
    AUTO_FREE double *shares = xcalloc(count, sizeof *shares);
    TRY(weigh_stacks(run, own, shares));
    own->of_stack = xcalloc(count, sizeof *own->of_stack);
    for (stack_id stack = 0; stack < count; stack++)
        own->of_stack[stack] = shares[stack] > 0;
    calltree_place(&paths->tree, index, flags, own->of_stack);
    vec_extend(nodes, paths->tree.nodes.count);
    for (stack_id stack = 0; stack < count; stack++) {
        uint32_t node = own->of_stack[stack];
        nodes->at[node].own_share += shares[stack];
        for (; node && !nodes->at[node].has_category;
             node = paths->tree.nodes.at[node].key.parent) {
            nodes->at[node].category = columns[stack];
            nodes->at[node].has_category = true;
        }
        if (!shares[stack])
            own->of_stack[stack] = 0;
    }
    return NULL;
}

/* The function that was called, of which the node may be an inlined part. */
static uint32_t called_function(const struct calltree *tree, uint32_t node) {
    while (tree->nodes.at[node].key.is_inlined)
        node = tree->nodes.at[node].key.parent;
    return tree->nodes.at[node].key.function;
}

/* The figure that at most `limit` of the list exceed. */
static double cut_off(const ranking *sorted, size_t limit) {
    return limit < sorted->count ? sorted->at[limit].figure : -1;
}

/* By function: whether it keeps its name in a folded path. To be freed. */
static bool *choose_functions(const struct calltree *tree, const weighed_list *nodes,
                              size_t limit) {
    AUTO(vec_free) ranking functions = {0};
    for (uint32_t id = 0; id < tree->symbol_index.entries.count; id++)
        vec_push(&functions, (struct ranked){0, id});
    for (uint32_t node = 1; node < nodes->count; node++)
        functions.at[called_function(tree, node)].figure += nodes->at[node].own_share;
    ranking_sort(&functions);
    bool *is_named = xcalloc(functions.count, sizeof *is_named);
    for (size_t i = 0; i < MIN(functions.count, limit); i++)
        is_named[functions.at[i].id] = true;
    return is_named;
}

static uint32_t add_path(struct call_paths *paths, uint32_t parent, uint32_t function,
                         bool is_inlined, uint32_t category) {
    struct call_path *path = map_put(&paths->all, parent, function, is_inlined);
    path->category = category;
    return map_index(&paths->all, path);
}

static void fold(struct call_paths *paths, weighed_list *nodes, double least_share,
                 const bool *is_named) {
    map_clear(&paths->all);
    map_put(&paths->all, 0, PATHS_FOLDED, true); /* like no other path */
    for (uint32_t id = 1; id < nodes->count; id++) {
        const struct calltree_node *source = &paths->tree.nodes.at[id];
        struct weighed *node = &nodes->at[id];
        node->path = nodes->at[source->key.parent].path;
        if (node->share > least_share) {
            node->own_path = node->path = add_path(paths, node->path, source->key.function,
                                                   source->key.is_inlined, node->category);
            paths->all.at[node->path].is_guessed |= source->is_guessed;
        } else if (node->own_share) {
            uint32_t function = called_function(&paths->tree, id);
            node->own_path = add_path(paths, node->path, PATHS_FOLDED, false, node->category);
            if (is_named[function])
                node->own_path = add_path(paths, node->own_path, function, false, node->category);
        }
    }
}

static void fold_to_fit(struct call_paths *paths, weighed_list *nodes, size_t limit) {
    AUTO(vec_free) ranking order = {0};
    for (uint32_t id = (uint32_t)nodes->count; --id;) {
        struct weighed *node = &nodes->at[id];
        node->share += node->own_share;
        nodes->at[paths->tree.nodes.at[id].key.parent].share += node->share;
        vec_push(&order, (struct ranked){node->share, id});
    }
    ranking_sort(&order);
    AUTO_FREE bool *is_named = choose_functions(&paths->tree, nodes, limit / 4);
    size_t kept = limit;
    do {
        fold(paths, nodes, cut_off(&order, kept), is_named);
        kept = kept * 2 / 3;
    } while (paths->all.count > limit && kept);
}

struct error *call_paths_init(struct call_paths *paths, struct run *const *runs, size_t run_count,
                              const struct categories *categories, unsigned calltree_flags,
                              size_t limit) {
    *paths = (struct call_paths){0};
    TRY(calltree_init(&paths->tree, runs, run_count, calltree_flags));
    vec_extend(&paths->runs, run_count);
    AUTO(vec_free) weighed_list nodes = {0};
    vec_extend(&nodes, 1);
    for (size_t i = 0; i < run_count; i++)
        TRY(place_run(paths, i, categories->runs.at[i].columns, calltree_flags, &nodes));
    fold_to_fit(paths, &nodes, limit);
    for (size_t i = 0; i < run_count; i++) {
        uint32_t *of_stack = paths->runs.at[i].of_stack;
        for (stack_id stack = 0; stack < runs[i]->dict->stacks.count; stack++)
            of_stack[stack] = nodes.at[of_stack[stack]].own_path;
    }
    return NULL;
}

void call_paths_deinit(struct call_paths *paths) {
    vec_each (run, &paths->runs)
        free(run->of_stack);
    vec_free(&paths->runs);
    map_free(&paths->all);
    calltree_deinit(&paths->tree);
}
