#include "analysis/stacks/callgraph.h"

struct step {
    uint32_t function, call;
};

/* The path from the root to the current node, and how often each function and call is on it. */
struct walk {
    VEC(struct step) path;
    u32_list function_uses, call_uses;
};

static uint32_t enter_call(struct callgraph *graph, const struct calltree *tree, uint32_t id,
                           struct walk *walk) {
    const struct calltree_node *node = &tree->nodes.at[id];
    const struct calltree_node *parent = &tree->nodes.at[node->key.parent];
    size_t known = graph->calls.count;
    uint32_t index = map_intern(&graph->calls, parent->key.function, node->key.function);
    struct call *call = &graph->calls.at[index];
    call->is_inlined = node->key.is_inlined && (index == known || call->is_inlined);
    call->is_guessed |= parent->is_guessed;
    vec_extend(&walk->call_uses, graph->calls.count);
    vec_extend(&graph->call_total, graph->calls.count * graph->width);
    if (!walk->call_uses.at[index]++)
        series_add(&tree->series, &graph->call_total.at[index * graph->width],
                   calltree_total(tree, id));
    return index;
}

static void enter(struct callgraph *graph, const struct calltree *tree, uint32_t id,
                  struct walk *walk) {
    uint32_t function = tree->nodes.at[id].key.function;
    series_add(&tree->series, &graph->self.at[function * graph->width], calltree_self(tree, id));
    if (!walk->function_uses.at[function]++)
        series_add(&tree->series, &graph->total.at[function * graph->width],
                   calltree_total(tree, id));
    uint32_t call = walk->path.count ? enter_call(graph, tree, id, walk) : 0;
    vec_push(&walk->path, (struct step){function, call});
}

static void leave(struct walk *walk) {
    struct step step = walk->path.at[--walk->path.count];
    walk->function_uses.at[step.function]--;
    if (walk->path.count)
        walk->call_uses.at[step.call]--;
}

void callgraph_init(struct callgraph *graph, struct calltree *tree) {
    size_t functions = tree->symbol_index.entries.count;
    struct walk walk = {0};
    *graph = (struct callgraph){.width = tree->series.all.count};
    vec_extend(&graph->self, functions * graph->width);
    vec_extend(&graph->total, functions * graph->width);
    vec_extend(&walk.function_uses, functions);
    calltree_link(tree, 0, SIZE_MAX);
    int depth = -1;
    for (uint32_t node = 0; (node = calltree_next(tree, node, &depth));) {
        while (walk.path.count > (size_t)depth)
            leave(&walk);
        enter(graph, tree, node, &walk);
    }
    vec_free(&walk.path);
    vec_free(&walk.function_uses);
    vec_free(&walk.call_uses);
}

void callgraph_deinit(struct callgraph *graph) {
    map_free(&graph->calls);
    vec_free(&graph->self);
    vec_free(&graph->total);
    vec_free(&graph->call_total);
}
