#include "analysis/code/turn.h"

#include <math.h>

enum {
    COLD_RATIO = 8, /* a block is cold if its instructions have this much less than the mean */
    VECTOR_BYTES = 16,
    PICKING_RATIO = 3, /* of the bytes loaded to those used; at 2, it may only narrow numbers */
    LONGEST_PICKING_TURN = 300,
    LARGEST_STRIDE = 1 << 30,
};

struct way {
    uint32_t key; /* a block */
    uint32_t before;
    double merit; /* of the best way from the header through it */
};

/* As on the way by which sqrt sets errno. */
static bool has_idle_call(const struct hot_function *function, const struct block *block) {
    for (uint32_t i = block->first; i <= block_last(block); i++)
        if (function->instructions.at[i].flow == FLOW_CALL && !function->steps[i].called.weight)
            return true;
    return false;
}

static double merit_of(const struct hot_function *function, size_t column,
                       const struct block *block, double mean) {
    double merit = 0;
    for (uint32_t i = block->first; i <= block_last(block); i++) {
        const struct code_step *step = &function->steps[i];
        merit += (double)(step->tallies[column].weight + step->called.weight) - mean / COLD_RATIO;
    }
    return has_idle_call(function, block) ? -COLD_RATIO * mean : merit;
}

static void find_path(struct turn *turn, const struct hot_function *function, size_t column,
                      const struct motions *motions) {
    const struct loops *loops = motions->values->loops;
    const struct loop *loop = &loops->all.at[motions->loop];
    uint32_t header = loops->nest.loops.at[motions->loop].header, last = NO_LOOP;
    double mean = fmax(1, (double)loop->self[column].weight / (double)loop->body.count);
    double best = -INFINITY;
    AUTO(map_free) MAP(struct way) ways = {0};
    map_put(&ways, header)->before = NO_LOOP;
    vec_each (from, &motions->values->order) {
        const struct way *way = map_get(&ways, *from);
        if (!way)
            continue;
        double merit = way->merit + merit_of(function, column, &loops->graph.at[*from], mean);
        vec_each (to, &loops->graph.at[*from].next) {
            const struct way *known = map_get(&ways, *to);
            if (*to == header && merit > best) {
                best = merit;
                last = *from;
            } else if (*to != header && loops->nest.loop_of.at[*to] == motions->loop &&
                       (!known || merit > known->merit)) {
                *map_put(&ways, *to) = (struct way){*to, *from, merit};
            }
        }
    }
    AUTO(vec_free) u32_list blocks = {0};
    for (; last != NO_LOOP; last = map_get(&ways, last)->before)
        vec_push(&blocks, last);
    while (blocks.count) {
        const struct block *block = &loops->graph.at[blocks.at[--blocks.count]];
        for (uint32_t i = block->first; i <= block_last(block); i++)
            vec_push(&turn->path, i);
    }
}

/* Whether the comparison that ends a block is of counters and limits. */
static bool tests_counter(struct motions *motions, const struct block *block) {
    for (uint32_t i = block_last(block); i-- > block->first;) {
        const struct evaluated *step = &motions->values->steps[i];
        if (step->operation.sources[0] && !step->operation.targets[0])
            return motion_is_regular(motion_of(motions, step->sources[0])) &&
                   motion_is_regular(motion_of(motions, step->sources[1]));
    }
    return true;
}

static void read_branches(struct turn *turn, const struct hot_function *function,
                          struct motions *motions) {
    const struct loops *loops = motions->values->loops;
    size_t exits = 0;
    turn->is_counted = true;
    vec_each (block, &loops->graph) {
        if (loops->nest.loop_of.at[block - loops->graph.at] != motions->loop ||
            has_idle_call(function, block))
            continue;
        size_t within = 0;
        vec_each (next, &block->next) {
            if (loops->nest.loop_of.at[*next] == motions->loop)
                within += !has_idle_call(function, &loops->graph.at[*next]);
            else
                turn->is_counted &= !exits++ && tests_counter(motions, block);
        }
        turn->has_branches |= within > 1;
    }
}

static bool has_own_pointer(struct motions *motions, value_id address) {
    struct sum sum = values_sum(motions->values, address);
    struct atom_key atom = motions->values->atoms.at[sum.atoms[0]].key;
    return !sum.atoms[1] && sum.factors[0] == 1 && atom.kind == ATOM_LOADED &&
           motion_of(motions, atom.operands[0]).kind == MOTION_FIXED;
}

static void add_access(struct turn *turn, struct motions *motions, uint32_t instruction) {
    const struct evaluated *step = &motions->values->steps[instruction];
    const struct operation *operation = &step->operation;
    struct access access = {instruction, operation->bytes};
    if (!step->is_in_frame) {
        access.motion = motion_of(motions, step->address);
        access.has_own_pointer = has_own_pointer(motions, step->address);
        access.start = motion_start(motions, step->address);
    }
    if (access.motion.stride > LARGEST_STRIDE || access.motion.stride < -LARGEST_STRIDE)
        access.motion = (struct motion){MOTION_IRREGULAR};
    access.has_assumed_unit = motion_is_along_first_dimension(motions->values, access.motion);
    access.pattern = !access.motion.kind                      ? PATTERN_CONSTANT
                     : access.has_assumed_unit                ? PATTERN_UNIT
                     : motion_is_regular(access.motion)       ? PATTERN_STRIDED
                     : access.motion.kind == MOTION_IRREGULAR ? PATTERN_UNKNOWN
                                                              : PATTERN_INDIRECT;
    vec_push(&turn->accesses, access);
    turn->loads += operation_loads(operation);
    turn->stores += operation_stores(operation);
    turn->bytes_loaded += operation_loads(operation) * operation->bytes;
    turn->bytes_stored += operation_stores(operation) * operation->bytes;
    turn->is_scalable |= operation->is_scalable;
}

struct extent {
    int64_t start, end;
};

static int by_start(const void *left, const void *right) {
    return COMPARE(((const struct extent *)left)->start, ((const struct extent *)right)->start);
}

static bool have_same_terms(const struct values *values, value_id a, value_id b) {
    struct sum left = values_sum(values, a), right = values_sum(values, b);
    left.constant = right.constant;
    return !memcmp(&left, &right, sizeof left);
}

static bool moves_with(const struct values *values, const struct access *a,
                       const struct access *b) {
    return a->motion.kind == b->motion.kind && a->motion.stride == b->motion.stride &&
           have_same_terms(values, a->start, b->start);
}

/* A compiler may load whole vectors and shuffle out the few elements that it wants. Gives how many
 * vectors come of the loads that move with `access`, or 0 if they are not shuffled. */
static uint32_t count_picked(const struct turn *turn, const struct values *values,
                             const struct access *access) {
    bool holds[OPERAND_COUNT] = {0}, is_shuffled = false;
    uint32_t picked = 0;
    const struct access *next = turn->accesses.at;
    vec_each (index, &turn->path) {
        const struct operation *operation = &values->steps[*index].operation;
        holds[OPERAND_NONE] = holds[OPERAND_MEMORY] = false;
        if (operation_loads(operation) || operation_stores(operation))
            holds[OPERAND_MEMORY] = moves_with(values, next++, access);
        bool passes_on = !operation_stores(operation) &&
                         (operation_moves(operation) || operation->action == ACTION_SHUFFLE);
        uint32_t taken = 0;
        for (size_t i = 0; i < MOST_SOURCES; i++)
            taken += holds[operation->sources[i]];
        picked += passes_on ? 0 : taken;
        is_shuffled |= taken && operation->action == ACTION_SHUFFLE;
        holds[operation->targets[0]] = holds[operation->targets[1]] = passes_on && taken;
    }
    return is_shuffled ? picked : 0;
}

static bool find_picking(const struct turn *turn, const struct values *values,
                         struct access *access) {
    const struct operation *operation = &values->steps[access->instruction].operation;
    if (access->bytes < VECTOR_BYTES || !operation_loads(operation) || !turn->vectors.bits ||
        turn->path.count > LONGEST_PICKING_TURN)
        return false;
    uint64_t used = (uint64_t)count_picked(turn, values, access) * turn->vectors.bits / 8;
    uint64_t period = (uint64_t)llabs(access->motion.stride);
    if (!used || period < PICKING_RATIO * used)
        return false;
    access->wastes_lines = true;
    return true;
}

/* Tells unit stride from the rest by what the access and its companions cover of one step. */
static void measure_stride(const struct turn *turn, const struct values *values,
                           struct access *access) {
    int64_t period = llabs(access->motion.stride);
    AUTO(vec_free) VEC(struct extent) extents = {0};
    vec_each (other, &turn->accesses) {
        if (!moves_with(values, other, access))
            continue;
        int64_t offset = (int32_t)(values_sum(values, other->start).constant -
                                   values_sum(values, access->start).constant);
        offset = period ? (offset % period + period) % period : offset;
        vec_push(&extents, (struct extent){offset, offset + other->bytes});
    }
    vec_sort(&extents, by_start);
    int64_t covered = 0, runs = 0, run_start = 0, end = INT64_MIN;
    vec_each (extent, &extents) {
        if (extent->start > end) {
            runs++;
            end = run_start = extent->start;
        }
        covered += MAX(extent->end, end) - end;
        end = MAX(extent->end, end);
        access->run_bytes = MAX(access->run_bytes, (uint32_t)(end - run_start));
    }
    bool wraps = period && runs > 1 && end >= period; /* the last run goes on in the first */
    runs = MAX(runs - wraps, 1);
    if (period && covered >= period)
        access->pattern = PATTERN_UNIT;
    access->stride = (uint64_t)(period % runs ? period : period / runs);
    const struct operation *operation = &values->steps[access->instruction].operation;
    if (operation->index >= OPERAND_VECTOR) /* each lane has an address */
        access->stride = access->stride * operation->element_bytes / MAX(access->bytes, 1);
    access->wastes_lines =
        access->run_bytes < CACHE_LINE_BYTES &&
        2 * covered <= (period ? MIN(period, runs * CACHE_LINE_BYTES) : runs * CACHE_LINE_BYTES);
}

static void count_spills(struct turn *turn, const struct values *values) {
    AUTO(map_free) MAP(struct { uint32_t key; }) written = {0};
    vec_each (index, &turn->path)
        if (values->steps[*index].slot && operation_stores(&values->steps[*index].operation))
            map_put(&written, values->steps[*index].slot);
    vec_each (index, &turn->path)
        turn->spills += !!map_get(&written, values->steps[*index].slot);
}

void turn_init(struct turn *turn, const struct hot_function *function, size_t column,
               struct motions *motions) {
    *turn = (struct turn){0};
    const struct values *values = motions->values;
    find_path(turn, function, column, motions);
    vec_each (index, &turn->path)
        if (!values->steps[*index].is_reached || turn->path.count > LONGEST_TURN ||
            function->instructions.at[*index].flow == FLOW_INVALID)
            turn->path.count = 0;
    read_branches(turn, function, motions);
    turn->vectors = vector_use_of(function->arch, &function->instructions, &turn->path);
    vec_each (index, &turn->path) {
        const struct operation *operation = &values->steps[*index].operation;
        if (operation_loads(operation) || operation_stores(operation))
            add_access(turn, motions, *index);
        turn->divisions += operation->action == ACTION_DIVIDE;
        turn->roots += operation->action == ACTION_ROOT;
        turn->calls += function->instructions.at[*index].flow == FLOW_CALL;
        turn->conversions += operation->action == ACTION_WIDEN ||
                             operation->action == ACTION_NARROW ||
                             operation->action == ACTION_CONVERT;
    }
    vec_each (access, &turn->accesses)
        if (access->pattern == PATTERN_STRIDED && !find_picking(turn, values, access))
            measure_stride(turn, values, access);
    count_spills(turn, values);
}

void turn_deinit(struct turn *turn) {
    vec_free(&turn->path);
    vec_free(&turn->accesses);
}

const char *pattern_name(enum pattern pattern) {
    static const char *const names[PATTERN_COUNT] = {"constant", "unit", "strided", "indirect",
                                                     "unknown"};
    return names[pattern];
}
