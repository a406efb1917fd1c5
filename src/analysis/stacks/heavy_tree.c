#include "analysis/stacks/heavy_tree.h"

#include <float.h>

#include "analysis/stacks/inlines.h"

#define NO_STACK UINT32_MAX

/* While the tree grows, a run's `nodes` link the stacks of each depth that are still to come. */
struct grower {
    struct heavy_tree *tree;
    struct symbol_index *index;
    const struct heavy_run *runs;
    size_t run_count, limit;
    bool with_inlines;
    u32_list *firsts;             /* by run, and then by depth */
    MAP(struct heavy_node) level; /* their ids follow those of the tree */
    u32_list placed;              /* the level's stacks, each run's followed by NO_STACK */
    inline_chain chain;
};

static void link_levels(const struct heavy_run *run, u32_list *firsts) {
    const struct dict *dict = run->dict;
    uint32_t *depths = run->nodes, deepest = 0;
    for (stack_id stack = 0; stack < dict->stacks.count; stack++) {
        stack_id parent = dict_stack_parent(dict, stack);
        depths[stack] = parent ? depths[parent] + 1 : 0;
        deepest = MAX(deepest, depths[stack]);
    }
    for (uint32_t depth = 0; depth <= deepest; depth++)
        vec_push(firsts, NO_STACK);
    for (stack_id stack = (stack_id)dict->stacks.count; stack--;) {
        uint32_t *first = &firsts->at[depths[stack]];
        run->nodes[stack] = 0;
        if (!run->weights[stack])
            continue;
        if (dict_stack_parent(dict, stack))
            run->weights[dict_stack_parent(dict, stack)] += run->weights[stack];
        run->nodes[stack] = *first;
        *first = stack;
    }
}

static uint32_t place(struct grower *grower, uint32_t run_index, stack_id stack) {
    const struct heavy_run *run = &grower->runs[run_index];
    stack_id parent = dict_stack_parent(run->dict, stack);
    uint32_t id = parent ? run->nodes[parent] : 0;
    if (id & HEAVY_BELOW || grower->tree->nodes.at[id].weight <= grower->tree->least_weight)
        return id | HEAVY_BELOW;
    const struct frame *frame = dict_stack_frame(run->dict, stack);
    inlines_expand(run->dict, frame, grower->with_inlines, &grower->chain);
    for (size_t i = grower->chain.count; i--;) {
        uint32_t function = symbol_index_id(grower->index, run_index, grower->chain.at[i].symbol);
        struct heavy_node *node =
            map_put(&grower->level, id, function, i + 1 < grower->chain.count);
        if (!node->weight) {
            node->run = run_index;
            node->stack = stack;
        }
        node->weight += run->weights[stack];
        node->is_guessed |= (frame->key.flags & FRAME_GUESSED) != 0;
        id = (uint32_t)grower->tree->nodes.count + map_index(&grower->level, node);
    }
    vec_push(&grower->placed, stack);
    return id;
}

static int compare_weights(const void *a, const void *b) {
    return COMPARE(*(const double *)b, *(const double *)a);
}

static void note_weight(struct grower *grower, double weight) {
    if (weight <= grower->tree->least_weight)
        return;
    vec_push(&grower->tree->weights, weight);
    if (grower->tree->weights.count <= 2 * grower->limit)
        return;
    vec_sort(&grower->tree->weights, compare_weights);
    grower->tree->least_weight = grower->tree->weights.at[grower->limit];
    grower->tree->weights.count = grower->limit;
}

/* Moves the level's heavy nodes into the tree, and its stacks to them. */
static void settle_level(struct grower *grower) {
    struct heavy_tree *tree = grower->tree;
    vec_each (node, &grower->level)
        note_weight(grower, node->weight);
    uint32_t first = (uint32_t)tree->nodes.count;
    AUTO_FREE uint32_t *ids = xcalloc(grower->level.count, sizeof *ids);
    for (size_t i = 0; i < grower->level.count; i++) {
        struct heavy_node node = grower->level.at[i];
        node.key.parent = node.key.parent < first ? node.key.parent : ids[node.key.parent - first];
        bool stays = !(node.key.parent & HEAVY_BELOW) && node.weight > tree->least_weight;
        ids[i] = stays ? (uint32_t)tree->nodes.count : node.key.parent | HEAVY_BELOW;
        if (stays)
            vec_push(&tree->nodes, node);
    }
    const struct heavy_run *run = grower->runs;
    vec_each (stack, &grower->placed)
        if (*stack == NO_STACK)
            run++;
        else
            run->nodes[*stack] = ids[run->nodes[*stack] - first];
}

/* False if no run is that deep. */
static bool grow_level(struct grower *grower, size_t depth) {
    bool any = false;
    for (uint32_t i = 0; i < grower->run_count; i++) {
        uint32_t *nodes = grower->runs[i].nodes;
        stack_id next = depth < grower->firsts[i].count ? grower->firsts[i].at[depth] : NO_STACK;
        for (stack_id stack; (stack = next) != NO_STACK; any = true) {
            next = nodes[stack];
            nodes[stack] = place(grower, i, stack);
        }
        vec_push(&grower->placed, NO_STACK);
    }
    settle_level(grower);
    map_free(&grower->level);
    grower->placed.count = 0;
    return any;
}

void heavy_tree_init(struct heavy_tree *tree, struct symbol_index *index,
                     const struct heavy_run *runs, size_t run_count, bool with_inlines,
                     size_t limit) {
    *tree = (struct heavy_tree){0};
    vec_push(&tree->nodes, (struct heavy_node){.weight = DBL_MAX});
    AUTO_FREE u32_list *firsts = xcalloc(run_count, sizeof *firsts);
    for (size_t i = 0; i < run_count; i++)
        link_levels(&runs[i], &firsts[i]);
    struct grower grower = {tree, index, runs, run_count, limit, with_inlines, firsts};
    for (size_t depth = 0; grow_level(&grower, depth);)
        depth++;
    for (size_t i = 0; i < run_count; i++)
        vec_free(&firsts[i]);
    vec_free(&grower.placed);
    vec_free(&grower.chain);
    vec_sort(&tree->weights, compare_weights);
}

void heavy_tree_deinit(struct heavy_tree *tree) {
    vec_free(&tree->nodes);
    vec_free(&tree->weights);
}

double heavy_tree_cut_off(const struct heavy_tree *tree, size_t count) {
    return count < tree->weights.count ? tree->weights.at[count] : tree->least_weight;
}
