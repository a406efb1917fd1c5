#include "analysis/code/motion.h"

enum {
    DEPTH_LIMIT = 200,
    SMALL_TABLE = 4096,       /* entries */
    HASH_FACTOR = 1 << 20,    /* only a hash multiplies by more */
    FIRST_STRIDE_OFFSET = 40, /* in gfortran's descriptor of an array */
    STRIDE_DEPTH = 4,         /* of the atoms between that and a loop's step */
};

struct known_motion {
    uint32_t key; /* an atom */
    struct motion motion;
};

static const struct motion irregular = {MOTION_IRREGULAR};

void motions_init(struct motions *motions, struct values *values, uint32_t loop) {
    *motions = (struct motions){values, loop};
    const struct loops *loops = values->loops;
    vec_each (index, &loops->all.at[loop].body)
        if (operation_stores(&values->steps[*index].operation))
            map_put(&motions->stored, values->steps[*index].address);
}

void motions_deinit(struct motions *motions) {
    map_free(&motions->stored);
    map_free(&motions->known);
}

static bool is_of_outer_loop(const struct motions *motions) {
    return !motions->values->loops->all.at[motions->loop].is_innermost;
}

static bool is_inside(const struct motions *motions, const struct atom *atom) {
    return loop_nest_encloses(&motions->values->loops->nest, motions->loop, atom->loop);
}

static enum motion_kind wildest(struct motions *motions, const struct atom *atom) {
    enum motion_kind kind = MOTION_NONE;
    for (size_t i = 0; i < MOST_SOURCES; i++) {
        struct motion motion = motion_of(motions, atom->key.operands[i]);
        kind = MAX(kind, motion.kind);
    }
    return kind;
}

/* Of any function of the operands. */
static struct motion computed(struct motions *motions, const struct atom *atom) {
    enum motion_kind kind = wildest(motions, atom);
    return (struct motion){kind ? MAX(kind, MOTION_IRREGULAR) : MOTION_NONE};
}

static struct motion carried(struct motions *motions, uint32_t id, const struct atom *atom) {
    struct values *values = motions->values;
    map_put(&motions->known, id)->motion = irregular; /* to whatever it depends on in turn */
    value_id end = atom->key.operands[1];
    struct sum sum = values_sum(values, end);
    uint64_t own_factor = 0;
    bool has_inner_part = false;
    for (size_t i = 0; i < MOST_TERMS; i++) {
        const struct atom *term = &values->atoms.at[sum.atoms[i]];
        own_factor += sum.atoms[i] == id ? sum.factors[i] : 0;
        has_inner_part |= term->key.kind == ATOM_CARRIED && term->loop != motions->loop &&
                          is_inside(motions, term);
    }
    if (has_inner_part)
        return irregular;
    if (!own_factor) /* it trails another value by a turn */
        return motion_of(motions, end);
    if (own_factor != 1)
        return (struct motion){own_factor == UINT64_MAX ? MOTION_IRREGULAR : MOTION_SCRAMBLED};
    value_id step = values_add(values, end, UINT64_MAX, values_of_atom(values, id));
    sum = values_sum(values, step);
    if (!sum.atoms[0])
        return (struct motion){sum.constant ? MOTION_FIXED : MOTION_NONE, (int64_t)sum.constant};
    return motion_of(motions, step).kind ? irregular : (struct motion){MOTION_STEADY, .step = step};
}

static struct motion loaded(struct motions *motions, const struct atom *atom) {
    if (!motion_of(motions, atom->key.operands[0]).kind)
        return map_get(&motions->stored, atom->key.operands[0]) ? irregular : (struct motion){0};
    return (struct motion){atom->key.limit ? MOTION_BOUNDED : MOTION_LOADED};
}

static struct motion product(struct motions *motions, const struct atom *atom) {
    struct motion a = motion_of(motions, atom->key.operands[0]);
    struct motion b = motion_of(motions, atom->key.operands[1]);
    if (a.kind && b.kind)
        return computed(motions, atom);
    struct motion moving = a.kind ? a : b;
    if (moving.kind == MOTION_FIXED)
        return (struct motion){MOTION_STEADY, .step = atom->key.operands[a.kind ? 1 : 0]};
    return (struct motion){moving.kind == MOTION_BOUNDED ? MOTION_IRREGULAR : moving.kind,
                           .step = moving.step};
}

/* Between an outer loop's turns, the ways into an inner loop differ by peeled turns at most. */
static struct motion choice(struct motions *motions, const struct atom *atom) {
    struct motion a = motion_of(motions, atom->key.operands[0]);
    struct motion b = motion_of(motions, atom->key.operands[1]);
    if (is_of_outer_loop(motions) && a.kind == b.kind && a.stride == b.stride)
        return a;
    return (struct motion){MAX(MAX(a.kind, b.kind), MOTION_IRREGULAR)};
}

static struct motion masked(struct motions *motions, const struct atom *atom) {
    struct motion motion = motion_of(motions, atom->key.operands[0]);
    if (motion.kind && atom->key.limit < SMALL_TABLE)
        return (struct motion){MOTION_BOUNDED};
    if (motion.kind &&
        llabs((int32_t)values_sum(motions->values, atom->key.operands[0]).factors[0]) > HASH_FACTOR)
        return (struct motion){MOTION_SCRAMBLED};
    return computed(motions, atom);
}

static struct motion find_motion(struct motions *motions, uint32_t id) {
    struct atom atom = motions->values->atoms.at[id];
    if (atom.key.serial && !is_inside(motions, &atom))
        return (struct motion){0};
    switch (atom.key.kind) {
    case ATOM_CARRIED:
        return atom.loop == motions->loop ? carried(motions, id, &atom)
                                          : motion_of(motions, atom.key.operands[0]);
    case ATOM_LOADED:
        return loaded(motions, &atom);
    case ATOM_PRODUCT:
        return product(motions, &atom);
    case ATOM_CHOICE:
        return choice(motions, &atom);
    case ATOM_MASKED:
        return masked(motions, &atom);
    case ATOM_MIXED: {
        struct motion motion = computed(motions, &atom);
        return motion.kind && motion.kind != MOTION_BOUNDED ? (struct motion){MOTION_SCRAMBLED}
                                                            : motion;
    }
    case ATOM_COMPUTED:
        return computed(motions, &atom);
    default:
        return irregular;
    }
}

static struct motion motion_of_atom(struct motions *motions, uint32_t atom) {
    const struct known_motion *known = map_get(&motions->known, atom);
    if (known)
        return known->motion;
    if (motions->depth == DEPTH_LIMIT)
        return irregular;
    motions->depth++;
    struct motion motion = find_motion(motions, atom);
    motions->depth--;
    return map_put(&motions->known, atom)->motion = motion;
}

struct motion motion_of(struct motions *motions, value_id value) {
    struct sum sum = values_sum(motions->values, value);
    struct motion whole = {0};
    for (size_t i = 0; i < MOST_TERMS && sum.atoms[i]; i++) {
        struct motion part = motion_of_atom(motions, sum.atoms[i]);
        whole.kind = MAX(whole.kind, part.kind);
        whole.stride = (int64_t)((uint64_t)whole.stride + sum.factors[i] * (uint64_t)part.stride);
        whole.step = part.step ? part.step : whole.step;
    }
    if (whole.kind != MOTION_FIXED)
        whole.stride = 0;
    else if (!whole.stride)
        whole.kind = MOTION_NONE;
    return whole;
}

value_id motion_start(struct motions *motions, value_id value) {
    struct values *values = motions->values;
    struct sum sum = values_sum(values, value);
    value_id start = values_constant(values, sum.constant);
    for (size_t i = 0; i < MOST_TERMS && sum.atoms[i]; i++) {
        struct atom atom = values->atoms.at[sum.atoms[i]];
        bool is_carried = atom.key.kind == ATOM_CARRIED && atom.loop == motions->loop;
        start =
            values_add(values, start, sum.factors[i],
                       is_carried ? atom.key.operands[0] : values_of_atom(values, sum.atoms[i]));
    }
    return start;
}

/* gfortran takes that stride to be 1 if the descriptor says 0, so a choice comes between. */
static bool has_first_stride(const struct values *values, value_id value, bool was_chosen,
                             int depth) {
    struct sum sum = values_sum(values, value);
    if (!sum.atoms[0] || sum.atoms[1] || depth == STRIDE_DEPTH)
        return false;
    const struct atom_key *atom = &values->atoms.at[sum.atoms[0]].key;
    if (atom->kind == ATOM_LOADED)
        return was_chosen && values_sum(values, atom->operands[0]).constant == FIRST_STRIDE_OFFSET;
    return atom->kind == ATOM_CHOICE &&
           (has_first_stride(values, atom->operands[0], true, depth + 1) ||
            has_first_stride(values, atom->operands[1], true, depth + 1));
}

bool motion_is_along_first_dimension(const struct values *values, struct motion motion) {
    return motion.kind == MOTION_STEADY && has_first_stride(values, motion.step, false, 0);
}
