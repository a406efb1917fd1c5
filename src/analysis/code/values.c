#include "analysis/code/values.h"

enum {
    MOST_SLOTS = 256, /* the rest of a frame is read as any other memory */
    SLOT_BYTES = 4,   /* the least that a variable of a loop takes */
};

struct slot {
    struct {
        int64_t base, displacement;
    } key;
};

struct evaluator {
    struct values *values;
    const struct loop_nest *nest;
    const flow_graph *graph;
    MAP(struct slot) slots;
    size_t width;       /* of a state, which has a value for each operand and then each slot */
    value_id **states;  /* by block: at its start */
    uint32_t **carried; /* by loop, then as a state: the atoms of what it writes */
    bool *has_repeated; /* by loop */
    uint32_t loop;      /* around the current block */
};

value_id values_constant(struct values *values, uint64_t constant) {
    return map_intern(&values->sums, (struct sum){constant});
}

value_id values_of_atom(struct values *values, uint32_t atom) {
    return map_intern(&values->sums, (struct sum){0, {1}, {atom}});
}

static value_id shared_atom(struct values *values, struct atom_key key) {
    struct atom *atom = map_put(&values->atoms, key);
    atom->loop = NO_LOOP;
    return values_of_atom(values, map_index(&values->atoms, atom));
}

static value_id new_atom(struct evaluator *evaluator, struct atom_key key) {
    struct values *values = evaluator->values;
    key.serial = (uint32_t)values->atoms.count;
    map_put(&values->atoms, key)->loop = evaluator->loop;
    return values_of_atom(values, key.serial);
}

value_id values_add(struct values *values, value_id a, uint64_t factor, value_id b) {
    struct sum left = values_sum(values, a), right = values_sum(values, b);
    struct sum sum = {left.constant + factor * right.constant};
    for (size_t i = 0, j = 0, count = 0;;) {
        uint32_t x = i < MOST_TERMS && left.atoms[i] ? left.atoms[i] : UINT32_MAX;
        uint32_t y = j < MOST_TERMS && right.atoms[j] ? right.atoms[j] : UINT32_MAX;
        if (MIN(x, y) == UINT32_MAX)
            return map_intern(&values->sums, sum);
        uint64_t total =
            (x <= y ? left.factors[i++] : 0) + (y <= x ? factor * right.factors[j++] : 0);
        if (total && count == MOST_TERMS)
            return shared_atom(values, (struct atom_key){ATOM_COMPUTED, 0, {a, b}, factor});
        if (total) {
            sum.atoms[count] = MIN(x, y);
            sum.factors[count++] = total;
        }
    }
}

static value_id multiply(struct values *values, value_id a, value_id b) {
    struct sum left = values_sum(values, a), right = values_sum(values, b);
    if (!left.atoms[0])
        return values_add(values, 0, left.constant, b);
    if (!right.atoms[0])
        return values_add(values, 0, right.constant, a);
    return shared_atom(values, (struct atom_key){ATOM_PRODUCT, 0, {MIN(a, b), MAX(a, b)}});
}

static value_id load(struct values *values, value_id address, uint32_t bytes) {
    return shared_atom(values,
                       (struct atom_key){ATOM_LOADED, 0, {address}, bytes <= 2 ? UINT16_MAX : 0});
}

static bool sets_frame_pointer(const struct code_arch *arch, const struct operation *operation) {
    return operation->action == ACTION_LINEAR && operation->targets[0] == arch->frame_pointer &&
           operation->sources[0] == arch->stack_pointer && !operation->sources[1];
}

static void read_operations(struct evaluator *evaluator, const struct hot_function *function) {
    const struct code_arch *arch = code_arch_of(function->arch);
    struct evaluated *steps = evaluator->values->steps;
    size_t frame_setups = 0, other_writes = 0;
    for (size_t i = 0; i < function->instructions.count; i++) {
        const struct operation *operation = &steps[i].operation;
        steps[i].operation = arch->operation_of(&function->instructions.at[i]);
        frame_setups += sets_frame_pointer(arch, operation);
        other_writes += operation->targets[0] == arch->frame_pointer &&
                        operation_reads(operation, arch->frame_pointer);
    }
    for (size_t i = 0; i < function->instructions.count; i++) {
        const struct operation *operation = &steps[i].operation;
        bool has_frame_pointer = frame_setups && !other_writes;
        steps[i].is_in_frame = (operation_loads(operation) || operation_stores(operation)) &&
                               !operation->index &&
                               (operation->base == arch->stack_pointer ||
                                (has_frame_pointer && operation->base == arch->frame_pointer));
        if (steps[i].is_in_frame &&
            (evaluator->slots.count < MOST_SLOTS ||
             map_get(&evaluator->slots, operation->base, operation->displacement)))
            steps[i].slot = OPERAND_COUNT +
                            map_intern(&evaluator->slots, operation->base, operation->displacement);
    }
    evaluator->width = OPERAND_COUNT + evaluator->slots.count;
}

/* The place in a state of the slot that lies `offset` bytes into an access, or 0. */
static uint32_t slot_within(const struct evaluator *evaluator, const struct evaluated *step,
                            uint32_t offset) {
    const struct slot *slot =
        !step->is_in_frame ? NULL
                           : map_get(&evaluator->slots, step->operation.base,
                                     (int64_t)((uint64_t)step->operation.displacement + offset));
    return slot ? OPERAND_COUNT + map_index(&evaluator->slots, slot) : 0;
}

static void mark_written(const struct evaluator *evaluator, const struct evaluated *step,
                         uint32_t *written) {
    const struct operation *operation = &step->operation;
    written[operation->targets[0]] = written[operation->targets[1]] = 1;
    if (operation->advance || operation->advance_by)
        written[operation->base] = 1;
    for (uint32_t at = 0; operation_stores(operation) && at < operation->bytes; at += SLOT_BYTES)
        written[slot_within(evaluator, step, at)] = 1;
    written[OPERAND_NONE] = written[OPERAND_MEMORY] = 0;
}

static void find_written(struct evaluator *evaluator) {
    const struct loops *loops = evaluator->values->loops;
    for (size_t i = 0; i < loops->all.count; i++)
        evaluator->carried[i] = xcalloc(evaluator->width, sizeof(uint32_t));
    for (size_t i = loops->all.count; i--;) {
        uint32_t parent = loops->all.at[i].parent;
        vec_each (index, &loops->all.at[i].body)
            mark_written(evaluator, &evaluator->values->steps[*index], evaluator->carried[i]);
        for (size_t at = 0; parent != NO_LOOP && at < evaluator->width; at++)
            evaluator->carried[parent][at] |= evaluator->carried[i][at];
    }
}

static value_id compute(struct evaluator *evaluator, const struct operation *operation,
                        const value_id *sources) {
    struct values *values = evaluator->values;
    struct atom_key key = {operation->sources[0] ? ATOM_COMPUTED : ATOM_UNKNOWN};
    memcpy(key.operands, sources, sizeof key.operands);
    if (operation->action == ACTION_LINEAR) {
        value_id sum = values_constant(values, (uint64_t)operation->constant);
        sum = values_add(values, sum, (uint64_t)operation->factors[0], sources[0]);
        return values_add(values, sum, (uint64_t)operation->factors[1], sources[1]);
    }
    if (operation->action == ACTION_PRODUCT)
        return values_add(values, sources[2], 1, multiply(values, sources[0], sources[1]));
    if (operation->action == ACTION_MASK) {
        key.kind = ATOM_MASKED;
        key.limit = (uint64_t)operation->constant;
    } else if (operation->action == ACTION_SELECT && operation->sources[0]) {
        key.kind = ATOM_CHOICE;
    } else if (operation->action == ACTION_MIX) {
        key.kind = ATOM_MIXED;
    }
    return new_atom(evaluator, key);
}

/* What the second register of an instruction that has two results gets. */
static value_id second_result(struct evaluator *evaluator, const struct evaluated *step,
                              const value_id *state) {
    struct values *values = evaluator->values;
    uint32_t half = step->operation.bytes / 2, slot = slot_within(evaluator, step, half);
    if (!step->operation.is_pair)
        return new_atom(evaluator, (struct atom_key){ATOM_COMPUTED, 0, {step->result}});
    return slot ? state[slot]
                : load(values, values_add(values, step->address, half, values_constant(values, 1)),
                       half);
}

static void store_in_frame(struct evaluator *evaluator, const struct evaluated *step,
                           value_id second, value_id *state) {
    const struct operation *operation = &step->operation;
    for (uint32_t at = 0; at < operation->bytes; at += SLOT_BYTES) {
        uint32_t slot = slot_within(evaluator, step, at);
        if (slot)
            state[slot] =
                !at ? step->result
                : operation->is_pair && at == operation->bytes / 2
                    ? second
                    : new_atom(evaluator, (struct atom_key){ATOM_COMPUTED, 0, {step->result}});
    }
}

static void evaluate(struct evaluator *evaluator, struct evaluated *step, value_id *state) {
    struct values *values = evaluator->values;
    const struct operation *operation = &step->operation;
    step->is_reached = true;
    if (operation_loads(operation) || operation_stores(operation)) {
        value_id address = values_constant(values, (uint64_t)operation->displacement);
        address = values_add(values, address, 1, state[operation->base]);
        step->address =
            values_add(values, address, (uint64_t)operation->scale, state[operation->index]);
    }
    if (operation_loads(operation))
        state[OPERAND_MEMORY] =
            step->slot ? state[step->slot]
                       : load(values, step->address,
                              operation->is_scalable ? operation->element_bytes : operation->bytes);
    value_id *sources = step->sources;
    for (size_t i = 0; i < MOST_SOURCES; i++)
        sources[i] = state[operation->sources[i]];
    if (operation->advance || operation->advance_by)
        state[operation->base] = values_add(
            values, values_add(values, state[operation->base], 1, state[operation->advance_by]), 1,
            values_constant(values, (uint64_t)operation->advance));
    if (operation->targets[0])
        state[operation->targets[0]] = step->result = compute(evaluator, operation, sources);
    if (operation->targets[1])
        state[operation->targets[1]] = second_result(evaluator, step, state);
    if (step->is_in_frame && operation_stores(operation))
        store_in_frame(evaluator, step, sources[1], state);
    state[OPERAND_NONE] = state[OPERAND_MEMORY] = 0;
}

static value_id either(struct evaluator *evaluator, value_id a, value_id b) {
    return a == b ? a : new_atom(evaluator, (struct atom_key){ATOM_CHOICE, 0, {a, b}});
}

static void enter_loop(struct evaluator *evaluator, value_id *state) {
    uint32_t *carried = evaluator->carried[evaluator->loop];
    for (size_t at = 0; at < evaluator->width; at++) {
        if (!carried[at])
            continue;
        carried[at] = (uint32_t)evaluator->values->atoms.count;
        state[at] = new_atom(evaluator, (struct atom_key){ATOM_CARRIED, 0, {state[at]}});
    }
}

/* This changes the keys of atoms that are never looked up. */
static void end_turn(struct evaluator *evaluator, const value_id *state) {
    const uint32_t *carried = evaluator->carried[evaluator->loop];
    for (size_t at = 0; at < evaluator->width; at++) {
        if (!carried[at])
            continue;
        value_id end = state[at], known = evaluator->values->atoms.at[carried[at]].key.operands[1];
        end = evaluator->has_repeated[evaluator->loop] ? either(evaluator, known, end) : end;
        evaluator->values->atoms.at[carried[at]].key.operands[1] = end;
    }
    evaluator->has_repeated[evaluator->loop] = true;
}

static bool is_carried_by(const struct values *values, value_id value, uint32_t loop) {
    struct sum sum = values_sum(values, value);
    for (size_t i = 0; i < MOST_TERMS; i++)
        if (values->atoms.at[sum.atoms[i]].key.kind == ATOM_CARRIED &&
            values->atoms.at[sum.atoms[i]].loop == loop)
            return true;
    return false;
}

/* A loop that runs until a pointer meets its limit leaves the two equal, and GCC then uses either
 * for the other. */
static void meet_limit(const struct evaluator *evaluator, uint32_t from, uint32_t to,
                       value_id *state) {
    struct values *values = evaluator->values;
    const struct block *block = &evaluator->graph->at[from];
    uint32_t loop = evaluator->nest->loop_of.at[from];
    if (loop == NO_LOOP || block->count < 2 || loop_nest_holds(evaluator->nest, loop, to))
        return;
    const struct evaluated *test = &values->steps[block_last(block) - 1];
    if (test->operation.action != ACTION_COMPARE ||
        test[1].operation.action != (to == from + 1 ? ACTION_IF_UNEQUAL : ACTION_IF_EQUAL) ||
        (operation_loads(&test->operation) && !test->slot))
        return;
    uint32_t places[2];
    for (size_t i = 0; i < 2; i++)
        places[i] =
            test->operation.sources[i] == OPERAND_MEMORY ? test->slot : test->operation.sources[i];
    for (size_t i = 0; i < 2; i++)
        if (places[!i] && is_carried_by(values, state[places[i]], loop) &&
            !is_carried_by(values, state[places[!i]], loop))
            state[places[i]] = state[places[!i]];
}

static void pass_on(struct evaluator *evaluator, uint32_t from, uint32_t to, const value_id *end) {
    AUTO_FREE value_id *state = xmemdup(end, evaluator->width * sizeof *end);
    meet_limit(evaluator, from, to, state);
    evaluator->loop = evaluator->nest->loop_of.at[to];
    value_id *known = evaluator->states[to];
    if (loop_nest_repeats(evaluator->nest, from, to)) {
        end_turn(evaluator, state);
    } else if (known) {
        for (size_t at = 0; at < evaluator->width; at++)
            known[at] = either(evaluator, known[at], state[at]);
    } else {
        evaluator->states[to] = state;
        state = NULL;
    }
}

static void evaluate_block(struct evaluator *evaluator, uint32_t index) {
    const struct block *block = &evaluator->graph->at[index];
    AUTO_FREE value_id *state = evaluator->states[index];
    evaluator->states[index] = NULL;
    if (!state)
        return;
    evaluator->loop = evaluator->nest->loop_of.at[index];
    if (evaluator->loop != NO_LOOP && evaluator->nest->loops.at[evaluator->loop].header == index)
        enter_loop(evaluator, state);
    for (uint32_t i = block->first; i <= block_last(block); i++)
        evaluate(evaluator, &evaluator->values->steps[i], state);
    vec_each (next, &block->next)
        pass_on(evaluator, index, *next, state);
}

/* Blocks of loops beyond the limit of depth, and all after them, are left out. */
static void order_blocks(const struct loops *loops, u32_list *ret) {
    const flow_graph *graph = &loops->graph;
    AUTO_FREE uint32_t *waiting = xcalloc(graph->count, sizeof *waiting);
    for (uint32_t from = 0; from < graph->count; from++)
        vec_each (to, &graph->at[from].next)
            waiting[*to] += !loop_nest_repeats(&loops->nest, from, *to);
    for (uint32_t block = 0; block < graph->count; block++)
        if (!waiting[block])
            vec_push(ret, block);
    for (size_t i = 0; i < ret->count; i++) {
        uint32_t from = ret->at[i];
        vec_each (to, &graph->at[from].next)
            if (!loop_nest_repeats(&loops->nest, from, *to) && !--waiting[*to])
                vec_push(ret, *to);
    }
}

void values_init(struct values *values, const struct hot_function *function,
                 const struct loops *loops) {
    *values = (struct values){loops, xcalloc(function->instructions.count, sizeof *values->steps)};
    AUTO_FREE value_id **states = xcalloc(loops->graph.count + 1, sizeof *states);
    AUTO_FREE uint32_t **carried = xcalloc(loops->all.count, sizeof *carried);
    AUTO_FREE bool *has_repeated = xcalloc(loops->all.count, sizeof *has_repeated);
    struct evaluator evaluator = {values,           &loops->nest,       &loops->graph,
                                  .states = states, .carried = carried, has_repeated,
                                  NO_LOOP};
    values_constant(values, 0);
    map_put(&values->atoms, (struct atom_key){0})->loop = NO_LOOP;
    read_operations(&evaluator, function);
    find_written(&evaluator);
    order_blocks(loops, &values->order);
    states[0] = xcalloc(evaluator.width, sizeof(value_id));
    for (size_t at = OPERAND_GENERAL; at < evaluator.width; at++)
        states[0][at] = new_atom(&evaluator, (struct atom_key){ATOM_UNKNOWN});
    vec_each (block, &values->order)
        evaluate_block(&evaluator, *block);
    for (size_t i = 0; i <= loops->graph.count; i++)
        free(states[i]);
    for (size_t i = 0; i < loops->all.count; i++)
        free(carried[i]);
    map_free(&evaluator.slots);
}

void values_deinit(struct values *values) {
    free(values->steps);
    vec_free(&values->order);
    map_free(&values->sums);
    map_free(&values->atoms);
}
