#include "analysis/code/chains.h"

enum {
    LOAD_CYCLES = 4,
    FORWARDING_CYCLES = 5,
    FARTHEST_TURN = 8, /* that a load is taken to wait for */
    THROUGH_ADDRESS = MOST_SOURCES,
};

/* Between two places of the turn's path. */
struct edge {
    uint32_t from, to;
    uint32_t turns; /* 0 within one */
    uint32_t input; /* which source of `to` it is, or THROUGH_ADDRESS */
};

struct tracer {
    const struct hot_function *function;
    const struct turn *turn;
    struct motions *motions;
    VEC(struct edge) edges; /* by `to` */
    bool *is_member;        /* by place: of the chain at hand */
    bool *is_taken;         /* of any so far */
};

static const struct evaluated *step_at(const struct tracer *tracer, uint32_t place) {
    return &tracer->motions->values->steps[tracer->turn->path.at[place]];
}

static double latency_of(const struct operation *operation) {
    switch (operation->action) {
    case ACTION_LINEAR:
        return !operation_moves(operation);
    case ACTION_ADD:
    case ACTION_EXTREME:
        return operation->adds_in_order ? 6 : operation->is_float ? 3 : 1;
    case ACTION_PRODUCT:
    case ACTION_MULTIPLY:
        return 3;
    case ACTION_MULTIPLY_ADD:
    case ACTION_WIDEN:
    case ACTION_NARROW:
    case ACTION_CONVERT:
        return 4;
    case ACTION_DIVIDE:
        return 13;
    case ACTION_ROOT:
        return 18;
    default:
        return operation->has_no_vector_form ? 3 : 1;
    }
}

static bool is_through_memory(const struct tracer *tracer, const struct edge *edge) {
    return edge->input != THROUGH_ADDRESS &&
           step_at(tracer, edge->to)->operation.sources[edge->input] == OPERAND_MEMORY;
}

static double delay_of(const struct tracer *tracer, const struct edge *edge) {
    return latency_of(&step_at(tracer, edge->to)->operation) +
           (edge->input == THROUGH_ADDRESS    ? LOAD_CYCLES
            : is_through_memory(tracer, edge) ? FORWARDING_CYCLES
                                              : 0);
}

/* How many turns after a store a load reads what it wrote, or -1. */
static int64_t turns_between(const struct tracer *tracer, const struct access *store,
                             const struct access *load, bool stores_first) {
    const struct values *values = tracer->motions->values;
    const struct evaluated *from = &values->steps[store->instruction];
    const struct evaluated *to = &values->steps[load->instruction];
    if (from->slot || to->slot)
        return from->slot == to->slot ? !stores_first : -1;
    if (from->address == to->address)
        return stores_first ? 0 : load->pattern == PATTERN_CONSTANT ? 1 : -1;
    struct sum a = values_sum(values, store->start), b = values_sum(values, load->start);
    int64_t gap = (int32_t)(a.constant - b.constant), stride = load->motion.stride;
    a.constant = b.constant;
    if (!stride || stride != store->motion.stride || memcmp(&a, &b, sizeof a) != 0 || gap % stride)
        return -1;
    return gap / stride >= !stores_first ? gap / stride : -1;
}

static void link_memory(struct tracer *tracer, const u32_list *places, const struct access *load,
                        struct edge edge) {
    const struct turn *turn = tracer->turn;
    edge.turns = FARTHEST_TURN + 1;
    vec_each (store, &turn->accesses) {
        uint32_t place = places->at[store - turn->accesses.at];
        int64_t turns = operation_stores(&step_at(tracer, place)->operation)
                            ? turns_between(tracer, store, load, place < edge.to)
                            : -1;
        if (turns >= 0 && turns <= edge.turns) {
            edge.from = place;
            edge.turns = (uint32_t)turns;
        }
    }
    if (edge.turns <= FARTHEST_TURN)
        vec_push(&tracer->edges, edge);
}

static void find_edges(struct tracer *tracer) {
    const struct turn *turn = tracer->turn;
    uint32_t writer_after[OPERAND_COUNT] = {0}; /* the place of its last writer, plus one */
    AUTO(vec_free) u32_list places = {0};       /* by access */
    for (uint32_t place = 0; place < turn->path.count; place++) {
        const struct operation *operation = &step_at(tracer, place)->operation;
        writer_after[operation->targets[0]] = writer_after[operation->targets[1]] = place + 1;
        if (operation_loads(operation) || operation_stores(operation))
            vec_push(&places, place);
    }
    const struct access *access = turn->accesses.at;
    for (uint32_t place = 0; place < turn->path.count; place++) {
        const struct operation *operation = &step_at(tracer, place)->operation;
        bool loads = operation_loads(operation);
        for (uint32_t input = 0; input < MOST_SOURCES + (loads ? 2 : 0); input++) {
            uint8_t operand = input < MOST_SOURCES    ? operation->sources[input]
                              : input == MOST_SOURCES ? operation->base
                                                      : operation->index;
            uint32_t after = writer_after[operand];
            struct edge edge = {after - 1, place, after > place, MIN(input, THROUGH_ADDRESS)};
            if (operand == OPERAND_MEMORY)
                link_memory(tracer, &places, access, edge);
            else if (operand && after)
                vec_push(&tracer->edges, edge);
        }
        writer_after[operation->targets[0]] = writer_after[operation->targets[1]] = place + 1;
        if (loads || operation_stores(operation))
            access++;
    }
}

/* Marks the places on the ways that close a circle with `closing`. Returns the longest one's
 * cycles, or a negative number if there is none. */
static double find_circle(struct tracer *tracer, const struct edge *closing) {
    size_t count = tracer->turn->path.count;
    AUTO_FREE double *ready = xcalloc(count, sizeof *ready); /* plus one; 0 if not reached */
    ready[closing->to] = 1 + delay_of(tracer, closing);
    vec_each (edge, &tracer->edges)
        if (!edge->turns && ready[edge->from] > 0)
            ready[edge->to] = MAX(ready[edge->to], ready[edge->from] + delay_of(tracer, edge));
    memset(tracer->is_member, 0, count);
    tracer->is_member[closing->from] = ready[closing->from] > 0;
    for (size_t i = tracer->edges.count; i--;) {
        const struct edge *edge = &tracer->edges.at[i];
        if (!edge->turns && tracer->is_member[edge->to] && ready[edge->from] > 0)
            tracer->is_member[edge->from] = true;
    }
    return (ready[closing->from] - 1) / closing->turns;
}

/* Which kind of reduction an instruction can be a step of, given the chain at `input`. */
static enum action reducing_action(const struct operation *operation, uint32_t input) {
    if (input == THROUGH_ADDRESS || operation->has_no_vector_form)
        return ACTION_OTHER;
    switch (operation->action) {
    case ACTION_LINEAR:
        return input < 2 && operation->factors[input] == 1 ? ACTION_ADD : ACTION_OTHER;
    case ACTION_MULTIPLY_ADD:
    case ACTION_PRODUCT:
        return input == 2 ? ACTION_ADD : ACTION_OTHER;
    case ACTION_SELECT:
        return ACTION_EXTREME;
    case ACTION_ADD:
    case ACTION_MULTIPLY:
    case ACTION_EXTREME:
    case ACTION_MIX:
        return operation->action;
    default:
        return ACTION_OTHER;
    }
}

/* Whether an instruction outside a chain needs each turn's result. */
static bool takes_partial_result(const struct tracer *tracer, uint32_t place) {
    const struct evaluated *step = step_at(tracer, place);
    if (operation_stores(&step->operation))
        return !step->is_in_frame && motion_of(tracer->motions, step->address).kind;
    return step->operation.targets[0] && !operation_moves(&step->operation);
}

static void describe(const struct tracer *tracer, struct chain *chain) {
    const struct code_arch *arch = code_arch_of(tracer->function->arch);
    enum action kind = ACTION_OTHER;
    uint32_t previous = UINT32_MAX;
    chain->is_reduction = true;
    vec_each (edge, &tracer->edges) {
        const struct operation *operation = &step_at(tracer, edge->to)->operation;
        uint32_t instruction = tracer->turn->path.at[edge->to];
        if (!tracer->is_member[edge->from])
            continue;
        if (!tracer->is_member[edge->to]) {
            chain->is_reduction &= !takes_partial_result(tracer, edge->to);
            continue;
        }
        if (edge->to == previous)
            chain->is_reduction = false;
        else
            vec_push(&chain->members, instruction);
        previous = edge->to;
        chain->passes_memory |= is_through_memory(tracer, edge);
        chain->chases |= edge->input == THROUGH_ADDRESS;
        chain->divides |= operation_divides(operation);
        if (operation_moves(operation) && edge->input != THROUGH_ADDRESS)
            continue;
        enum action action = reducing_action(operation, edge->input);
        chain->is_reduction &= action && (!kind || action == kind);
        kind = action;
        chain->is_float |= operation->is_float;
        chain->is_vector |=
            !operation->adds_in_order &&
            arch->read(&tracer->function->instructions.at[instruction]).work == WORK_VECTOR;
    }
    chain->is_extreme = kind == ACTION_EXTREME;
}

void chains_init(struct chains *chains, const struct hot_function *function,
                 const struct turn *turn, struct motions *motions) {
    *chains = (struct chains){0};
    AUTO_FREE bool *is_member = xcalloc(turn->path.count, 1);
    AUTO_FREE bool *is_taken = xcalloc(turn->path.count, 1);
    struct tracer tracer = {function, turn, motions, .is_member = is_member, is_taken};
    find_edges(&tracer);
    vec_each (edge, &tracer.edges) {
        const struct evaluated *step = step_at(&tracer, edge->from);
        if (!edge->turns || motion_is_regular(motion_of(motions, step->result)))
            continue;
        struct chain chain = {find_circle(&tracer, edge)};
        chains->recurrences += chain.cycles < 0 && is_through_memory(&tracer, edge) && !step->slot;
        chains->reuses_loads |= chain.cycles < 0;
        if (chain.cycles <= 0)
            continue;
        describe(&tracer, &chain);
        /* A vector of counters steps like a scalar one. */
        bool is_counter = chain.is_vector && !chain.is_float && chain.cycles <= 1;
        if (!is_taken[edge->from] && !is_counter) {
            chains->reductions += chain.is_reduction;
            chains->float_reductions += chain.is_reduction && chain.is_float;
            chains->recurrences += !chain.is_reduction;
        }
        for (size_t place = 0; place < turn->path.count; place++)
            is_taken[place] |= is_member[place];
        struct chain shorter = chain;
        if (chain.cycles > chains->longest.cycles) {
            shorter = chains->longest;
            chains->longest = chain;
        }
        vec_free(&shorter.members);
    }
    vec_free(&tracer.edges);
}

void chains_deinit(struct chains *chains) {
    vec_free(&chains->longest.members);
}
