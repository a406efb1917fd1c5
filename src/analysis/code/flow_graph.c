#include "analysis/code/flow_graph.h"

#include "base/text.h"

enum mark {
    STARTS_BLOCK = 1,
    JUMPED_FORWARD_TO = 2,
    JUMPED_BACK_TO = 4,
    REACHED = 8,
};

struct dead_end {
    uint64_t key; /* the address of a function that does not return */
};

struct builder {
    flow_graph *graph;
    const instruction_list *list;
    const enum flow_hint *hints;
    const flow_case_list *cases;
    uint8_t *marks;     /* by instruction, and one more */
    uint32_t *block_of; /* by instruction */
    MAP(struct dead_end) dead_ends;
};

static bool is_padding(const struct instruction *instruction) {
    return text_starts_with(instruction->mnemonic, "nop") ||
           (!strcmp(instruction->mnemonic, "xchg") && !strcmp(instruction->operands, "%ax,%ax"));
}

/* The first instruction from `index` on that is more than padding, or that is jumped to. */
static size_t skip_padding(const struct builder *builder, size_t index) {
    while (index < builder->list->count && is_padding(&builder->list->at[index]) &&
           !(builder->marks[index] & (JUMPED_FORWARD_TO | JUMPED_BACK_TO)))
        index++;
    return index;
}

/* The instruction that a jump within the function leads to, or the count of them. */
static size_t target_of(const instruction_list *list, size_t index) {
    return instruction_jumps(&list->at[index]) ? instruction_index(list, list->at[index].target)
                                               : list->count;
}

static void find_dead_ends(struct builder *builder) {
    const instruction_list *list = builder->list;
    for (size_t i = 0; i < list->count; i++) {
        if (list->at[i].flow != FLOW_CALL || !list->at[i].target)
            continue;
        size_t after = skip_padding(builder, i + 1);
        if (builder->hints[i] == HINT_NO_RETURN || after == list->count ||
            list->at[after].flow == FLOW_TRAP)
            map_put(&builder->dead_ends, list->at[i].target);
    }
}

static bool calls_dead_end(const struct builder *builder, const struct instruction *instruction) {
    return instruction->flow == FLOW_CALL && map_get(&builder->dead_ends, instruction->target);
}

static void split(struct builder *builder) {
    const instruction_list *list = builder->list;
    for (size_t i = 0; i < list->count; i++) {
        size_t target = target_of(list, i);
        if (target < list->count)
            builder->marks[target] |= target > i ? JUMPED_FORWARD_TO : JUMPED_BACK_TO;
    }
    vec_each (way, builder->cases)
        builder->marks[way->target] |= way->target > way->jump ? JUMPED_FORWARD_TO : JUMPED_BACK_TO;
    find_dead_ends(builder);
    builder->marks[0] |= STARTS_BLOCK | REACHED;
    for (uint32_t i = 0; i < list->count; i++) {
        const struct instruction *instruction = &list->at[i];
        if (builder->marks[i])
            vec_push(builder->graph, (struct block){.first = i});
        vec_last(builder->graph)->count++;
        builder->block_of[i] = (uint32_t)builder->graph->count - 1;
        if ((instruction->flow != FLOW_NEXT && instruction->flow != FLOW_CALL) ||
            calls_dead_end(builder, instruction))
            builder->marks[i + 1] |= STARTS_BLOCK;
    }
}

static bool is_idle_padding(const struct builder *builder, const struct block *block) {
    return !(builder->marks[block->first] & REACHED) &&
           skip_padding(builder, block->first) > block_last(block);
}

static bool is_unseen_side_call(const struct builder *builder, const struct block *block,
                                bool was_fallen_into) {
    size_t last = block_last(block);
    while (last > block->first && is_padding(&builder->list->at[last]))
        last--;
    uint8_t entered = builder->marks[block->first];
    bool is_aside = last == block->first || (!was_fallen_into && !(entered & JUMPED_BACK_TO));
    if (builder->list->at[last].flow != FLOW_CALL || !is_aside || !(entered & JUMPED_FORWARD_TO) ||
        !(builder->marks[block_last(block) + 1] & JUMPED_FORWARD_TO))
        return false;
    for (size_t i = block->first; i <= last; i++)
        if (builder->hints[i] == HINT_HAS_RUN)
            return false;
    return true;
}

static bool falls_through(const struct builder *builder, const struct block *block,
                          bool was_fallen_into) {
    const struct instruction *last = &builder->list->at[block_last(block)];
    bool goes_on = last->flow == FLOW_NEXT || last->flow == FLOW_CALL ||
                   last->flow == FLOW_BRANCH || last->flow == FLOW_INVALID;
    return goes_on && block != vec_last(builder->graph) && !calls_dead_end(builder, last) &&
           !is_idle_padding(builder, block) &&
           !is_unseen_side_call(builder, block, was_fallen_into);
}

static void link_to(struct builder *builder, struct block *block, size_t instruction) {
    uint32_t next = builder->block_of[instruction];
    vec_push(&block->next, next);
    builder->marks[builder->graph->at[next].first] |= REACHED;
}

static void link_blocks(struct builder *builder) {
    bool fell = true;
    vec_each (block, builder->graph) {
        size_t target = target_of(builder->list, block_last(block));
        if (target < builder->list->count)
            link_to(builder, block, target);
        fell = falls_through(builder, block, fell);
        if (fell)
            link_to(builder, block, block_last(block) + 1);
    }
    vec_each (way, builder->cases) {
        struct block *block = &builder->graph->at[builder->block_of[way->jump]];
        block->has_table = true;
        link_to(builder, block, way->target);
    }
}

static bool ends_in_unknown_jump(const struct builder *builder, const struct block *block) {
    return builder->list->at[block_last(block)].flow == FLOW_INDIRECT_JUMP && !block->has_table;
}

static void guess_cases(struct builder *builder) {
    struct block *jump = NULL;
    vec_each (block, builder->graph)
        if (!jump && ends_in_unknown_jump(builder, block))
            jump = block;
    if (!jump)
        return;
    vec_each (block, builder->graph) {
        if (!(builder->marks[block->first] & REACHED) && !is_idle_padding(builder, block))
            link_to(builder, jump, block->first);
        if (ends_in_unknown_jump(builder, block))
            jump = block;
    }
}

void flow_graph_init(flow_graph *graph, const instruction_list *instructions,
                     const enum flow_hint *hints, const flow_case_list *cases) {
    *graph = (flow_graph){0};
    AUTO_FREE uint8_t *marks = xcalloc(instructions->count + 1, 1);
    AUTO_FREE uint32_t *block_of = xcalloc(instructions->count, sizeof *block_of);
    struct builder builder = {graph, instructions, hints, cases, marks, block_of};
    split(&builder);
    link_blocks(&builder);
    guess_cases(&builder);
    map_free(&builder.dead_ends);
}

void flow_graph_deinit(flow_graph *graph) {
    vec_each (block, graph)
        vec_free(&block->next);
    vec_free(graph);
}
