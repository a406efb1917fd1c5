/* What each instruction of a function computes, as a sum of unknowns: its atoms. One pass over the
 * blocks finds them all. At a loop's header, whatever the loop writes becomes an atom that stands
 * for its value at the start of a turn. The slots of the stack frame count as registers. */
#pragma once
#include "analysis/code/arch.h"
#include "analysis/code/loops.h"

enum {
    MOST_TERMS = 6,
};

/* Equal sums have one id, and 0 is zero. Arithmetic wraps around. */
typedef uint32_t value_id;

struct sum {
    uint64_t constant;
    uint64_t factors[MOST_TERMS];
    uint32_t atoms[MOST_TERMS]; /* ascending; 0 after the last */
};

enum atom_kind {
    ATOM_UNKNOWN, /* an argument, or what comes from flags or a call */
    ATOM_CARRIED, /* its operands are its value before the loop, and at the end of a turn */
    ATOM_LOADED,  /* from the address that is its operand */
    ATOM_PRODUCT,
    ATOM_CHOICE, /* one of its operands */
    ATOM_MASKED, /* at most `limit` */
    ATOM_MIXED,
    ATOM_COMPUTED,
};

struct atom {
    struct atom_key {
        enum atom_kind kind;
        uint32_t serial; /* 0 if the operands say all */
        value_id operands[MOST_SOURCES];
        uint64_t limit;
    } key;
    uint32_t loop; /* the innermost around where it is made; NO_LOOP if that does not matter */
};

struct evaluated {
    struct operation operation;
    bool is_reached;
    uint32_t slot; /* the place of the stack frame that it uses, from OPERAND_COUNT on; or 0 */
    bool is_in_frame;
    value_id address, sources[MOST_SOURCES], result;
};

struct values {
    const struct loops *loops; /* borrowed */
    struct evaluated *steps;   /* by instruction */
    u32_list order;            /* of blocks: each after all that lead to it within a turn */
    MAP(struct { struct sum key; }) sums;
    MAP(struct atom) atoms;
};

/* The function's processor must have an `operation_of`. */
void values_init(struct values *values, const struct hot_function *function,
                 const struct loops *loops);
void values_deinit(struct values *values);

static inline struct sum values_sum(const struct values *values, value_id value) {
    return values->sums.at[value].key;
}

/* `a` + `factor` * `b`. */
value_id values_add(struct values *values, value_id a, uint64_t factor, value_id b);
value_id values_of_atom(struct values *values, uint32_t atom);
value_id values_constant(struct values *values, uint64_t constant);
