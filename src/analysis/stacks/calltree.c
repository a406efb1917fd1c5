#include "analysis/stacks/calltree.h"

#include "analysis/query/profile.h"
#include "analysis/stacks/heavy_tree.h"
#include "analysis/stacks/inlines.h"
#include "analysis/table/ranking.h"

static void cover_nodes(struct calltree *tree) {
    /* One more, so that there is storage to point into when there are no series. */
    vec_extend(&tree->tallies, tree->nodes.count * tree->series.all.count * 2 + 1);
}

static uint32_t descend(struct calltree *tree, uint32_t parent, uint32_t function, bool is_inlined,
                        unsigned flags) {
    if (flags & CALLTREE_MERGE_RECURSION && tree->nodes.at[parent].key.function == function) {
        tree->nodes.at[parent].is_recursive = true;
        return parent;
    }
    return map_intern(&tree->nodes, parent, function, is_inlined);
}

/* By stack id: 1 for the chosen stacks, else 0. */
static uint32_t *mark_stacks(const struct run *run) {
    uint32_t *marks = xcalloc(run->dict->stacks.count, sizeof *marks);
    vec_each (entry, &run->profile->entries)
        marks[entry->key.stack] = !!(run->stack_match[entry->key.stack] & MATCH_ANYWHERE);
    return marks;
}

/* `node_of` is by stack id, and comes with 1 for the stacks to place. It leaves with the nodes of
 * those and of their callers. */
static void place(struct calltree *tree, size_t index, unsigned flags, uint32_t *node_of) {
    const struct dict *dict = tree->series.runs[index]->dict;
    for (stack_id stack = (stack_id)dict->stacks.count; --stack;)
        if (dict_stack_parent(dict, stack))
            node_of[dict_stack_parent(dict, stack)] |= node_of[stack];
    AUTO(vec_free) inline_chain chain = {0};
    for (stack_id stack = 0; stack < dict->stacks.count; stack++) {
        if (!node_of[stack])
            continue;
        const struct frame *frame = dict_stack_frame(dict, stack);
        stack_id parent = dict_stack_parent(dict, stack);
        uint32_t node = parent ? node_of[parent] : 0;
        inlines_expand(dict, frame, !(flags & CALLTREE_NO_INLINES), &chain);
        for (size_t i = chain.count; i--;) {
            uint32_t function = symbol_index_id(&tree->symbol_index, index, chain.at[i].symbol);
            node = descend(tree, node, function, i + 1 < chain.count, flags);
            if (frame->key.flags & FRAME_GUESSED)
                tree->nodes.at[node].is_guessed = true;
        }
        node_of[stack] = node;
    }
    cover_nodes(tree);
}

static void add_run(struct calltree *tree, size_t index, unsigned flags) {
    const struct run *run = tree->series.runs[index];
    AUTO_FREE uint32_t *node_of = mark_stacks(run);
    place(tree, index, flags, node_of);
    const uint32_t *series_of = tree->series.of_event[index].at;
    vec_each (entry, &run->profile->entries)
        if (run->stack_match[entry->key.stack] & MATCH_ANYWHERE)
            tally_add(calltree_self(tree, node_of[entry->key.stack]) + series_of[entry->key.event],
                      entry->tally);
}

static struct error *begin(struct calltree *tree, struct run *const *runs, size_t run_count) {
    *tree = (struct calltree){0};
    symbol_index_init(&tree->symbol_index, runs, run_count, INDEX_BY_NAME);
    map_put(&tree->nodes, 0, UINT32_MAX, false);
    return series_init(&tree->series, runs, run_count);
}

static void sum_totals(struct calltree *tree) {
    for (uint32_t node = (uint32_t)tree->nodes.count; --node;) {
        struct tally *total = calltree_total(tree, node);
        series_add(&tree->series, total, calltree_self(tree, node));
        series_add(&tree->series, calltree_total(tree, tree->nodes.at[node].key.parent), total);
    }
}

struct error *calltree_init(struct calltree *tree, struct run *const *runs, size_t run_count,
                            unsigned flags) {
    TRY(begin(tree, runs, run_count));
    for (size_t run = 0; run < run_count; run++)
        add_run(tree, run, flags);
    sum_totals(tree);
    return NULL;
}

static bool is_chosen(const struct run *run, const struct profile_entry *entry, event_id event) {
    return entry->key.event == event && entry->tally.weight &&
           run->stack_match[entry->key.stack] & MATCH_ANYWHERE;
}

struct error *calltree_init_heaviest(struct calltree *tree, struct run *const *run, event_id event,
                                     unsigned flags, size_t limit) {
    TRY(begin(tree, run, 1));
    const struct dict *dict = (*run)->dict;
    AUTO_FREE float *weights = xcalloc(dict->stacks.count, sizeof *weights);
    AUTO_FREE uint32_t *node_of = xcalloc(dict->stacks.count, sizeof *node_of);
    vec_each (entry, &(*run)->profile->entries)
        if (is_chosen(*run, entry, event))
            weights[entry->key.stack] = (float)entry->tally.weight;
    AUTO(heavy_tree_deinit) struct heavy_tree heavy;
    heavy_tree_init(&heavy, &tree->symbol_index, &(struct heavy_run){dict, weights, node_of}, 1,
                    !(flags & CALLTREE_NO_INLINES), limit);
    for (const struct heavy_node *node = heavy.nodes.at + 1; node <= vec_last(&heavy.nodes); node++)
        map_append(&tree->nodes, node->key.parent, node->key.function, node->key.is_inlined)
            ->is_guessed = node->is_guessed;
    cover_nodes(tree);
    uint32_t series = tree->series.of_event[0].at[event];
    vec_each (entry, &(*run)->profile->entries) {
        uint32_t node = node_of[entry->key.stack];
        if (is_chosen(*run, entry, event))
            tally_add((node & HEAVY_BELOW ? calltree_total(tree, node & ~HEAVY_BELOW)
                                          : calltree_self(tree, node)) +
                          series,
                      entry->tally);
    }
    sum_totals(tree);
    return NULL;
}

void calltree_deinit(struct calltree *tree) {
    series_deinit(&tree->series);
    symbol_index_deinit(&tree->symbol_index);
    map_free(&tree->nodes);
    vec_free(&tree->tallies);
}

static bool reaches(const struct calltree *tree, uint32_t node, double least_percent) {
    return series_largest_percent(&tree->series, calltree_total(tree, node)) >= least_percent;
}

/* The samples of one top-down node, on their way towards its root. */
struct climber {
    uint32_t sampled, at; /* in the top-down tree */
    uint32_t inverted;    /* the node that they have come to in the new tree */
};

static void climb(const struct calltree *tree, struct climber *climber, struct calltree *inverted) {
    const struct calltree_node *from = &tree->nodes.at[climber->at];
    const struct tally *samples = calltree_self(tree, climber->sampled);
    uint32_t node =
        map_intern(&inverted->nodes, climber->inverted, from->key.function, from->key.is_inlined);
    cover_nodes(inverted);
    inverted->nodes.at[node].is_guessed |= from->is_guessed;
    inverted->nodes.at[node].is_recursive |= from->is_recursive;
    series_add(&tree->series, calltree_total(inverted, node), samples);
    if (!climber->inverted)
        series_add(&tree->series, calltree_self(inverted, node), samples);
    climber->inverted = node;
    climber->at = from->key.parent;
}

/* A whole level at a time, so that a node's total is known before it gets children. */
void calltree_invert(struct calltree *tree, double least_percent) {
    struct calltree inverted = {.series = tree->series, .symbol_index = tree->symbol_index};
    map_put(&inverted.nodes, 0, UINT32_MAX, false);
    cover_nodes(&inverted);
    series_add(&tree->series, calltree_total(&inverted, 0), calltree_total(tree, 0));
    AUTO(vec_free) VEC(struct climber) climbers = {0};
    for (uint32_t node = 1; node < tree->nodes.count; node++)
        if (series_any(&tree->series, calltree_self(tree, node)))
            vec_push(&climbers, (struct climber){node, node, 0});
    while (climbers.count) {
        vec_each (climber, &climbers)
            climb(tree, climber, &inverted);
        size_t kept = 0;
        vec_each (climber, &climbers)
            if (climber->at && reaches(&inverted, climber->inverted, least_percent))
                climbers.at[kept++] = *climber;
        climbers.count = kept;
    }
    map_free(&tree->nodes);
    vec_free(&tree->tallies);
    *tree = inverted;
}

size_t calltree_link(struct calltree *tree, double least_percent, size_t limit) {
    AUTO(vec_free) ranking order = {0};
    for (uint32_t node = 1; node < tree->nodes.count; node++)
        if (reaches(tree, node, least_percent))
            vec_push(&order,
                     (struct ranked){series_rank(&tree->series, calltree_total(tree, node)), node});
    ranking_sort(&order);
    AUTO_FREE bool *is_linked = xcalloc(tree->nodes.count, sizeof *is_linked);
    for (size_t i = MIN(order.count, limit); i--;) {
        struct calltree_node *node = &tree->nodes.at[order.at[i].id];
        node->next_sibling = tree->nodes.at[node->key.parent].first_child;
        tree->nodes.at[node->key.parent].first_child = order.at[i].id;
        is_linked[order.at[i].id] = true;
    }
    is_linked[0] = true;
    size_t left_out = 0;
    vec_each (node, &tree->nodes)
        left_out += is_linked[node->key.parent] && !is_linked[map_index(&tree->nodes, node)];
    return left_out;
}

uint32_t calltree_next(const struct calltree *tree, uint32_t node, int *depth) {
    const struct calltree_node *nodes = tree->nodes.at;
    if (nodes[node].first_child) {
        ++*depth;
        return nodes[node].first_child;
    }
    for (; node && !nodes[node].next_sibling; node = nodes[node].key.parent)
        --*depth;
    return nodes[node].next_sibling;
}
