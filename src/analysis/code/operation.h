/* What an instruction computes and from what, in terms that hold for every processor. Flags and
 * masks are left out, and a register is one operand at any width. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum {
    OPERAND_NONE,
    OPERAND_MEMORY,
    OPERAND_GENERAL,                       /* the first of 32 */
    OPERAND_VECTOR = OPERAND_GENERAL + 32, /* these also hold scalar floating point */
    OPERAND_COUNT = OPERAND_VECTOR + 32,
    MOST_SOURCES = 4,
};

enum action {
    ACTION_OTHER,
    ACTION_LINEAR,  /* `constant` plus the first two sources times their `factors`; also a move */
    ACTION_PRODUCT, /* of integers: the first two sources, plus the third */
    ACTION_MASK,    /* keeps some bits, so the result is at most `constant` */
    ACTION_MIX,     /* exclusive or, rotation */
    ACTION_SELECT,
    ACTION_COMPARE,
    ACTION_IF_EQUAL, /* branches on the last comparison */
    ACTION_IF_UNEQUAL,
    ACTION_ADD, /* these four are done in vector registers */
    ACTION_MULTIPLY,
    ACTION_MULTIPLY_ADD, /* the third source is what is added */
    ACTION_EXTREME,
    ACTION_DIVIDE, /* the first source is the divisor */
    ACTION_ROOT,
    ACTION_WIDEN, /* from single to double precision */
    ACTION_NARROW,
    ACTION_SHUFFLE,
    ACTION_CONVERT, /* between integers and floating point */
};

struct operation {
    enum action action;
    uint8_t sources[MOST_SOURCES], targets[2];
    int64_t factors[2], constant;
    uint8_t element_bytes; /* of the numbers that it works on; 0 if not known */
    bool is_float;
    bool has_no_vector_form;
    bool adds_in_order; /* a vector's lanes, one after another */

    /* If an operand is memory. */
    uint8_t base, index;
    int64_t scale, displacement;
    uint32_t bytes;
    bool is_pair;       /* it moves two registers, each to or from its own half */
    bool is_scalable;   /* `bytes` is the least, as the processor chooses the width */
    int64_t advance;    /* what is added to the base afterwards... */
    uint8_t advance_by; /* ...or the register that is */
};

static inline bool operation_reads(const struct operation *operation, uint8_t operand) {
    for (int i = 0; i < MOST_SOURCES; i++)
        if (operation->sources[i] == operand)
            return true;
    return false;
}

static inline bool operation_loads(const struct operation *operation) {
    return operation_reads(operation, OPERAND_MEMORY);
}

static inline bool operation_stores(const struct operation *operation) {
    return operation->targets[0] == OPERAND_MEMORY;
}

static inline bool operation_moves(const struct operation *operation) {
    return operation->action == ACTION_LINEAR && operation->factors[0] == 1 &&
           !operation->constant && (!operation->sources[1] || operation->is_pair);
}

static inline bool operation_divides(const struct operation *operation) {
    return operation->action == ACTION_DIVIDE || operation->action == ACTION_ROOT;
}

static inline void operation_add_source(struct operation *operation, uint8_t operand) {
    for (int i = 0; i < MOST_SOURCES && operand; i++)
        if (!operation->sources[i]) {
            operation->sources[i] = operand;
            return;
        }
}

/* Makes it `constant` + `a` * `a_factor` + `b` * `b_factor`. Either operand may be none. */
static inline void operation_set_linear(struct operation *operation, uint8_t a, int64_t a_factor,
                                        uint8_t b, int64_t b_factor, int64_t constant) {
    operation->action = ACTION_LINEAR;
    operation->sources[0] = a ? a : b;
    operation->factors[0] = a ? a_factor : b_factor;
    operation->sources[1] = a ? b : OPERAND_NONE;
    operation->factors[1] = b_factor;
    operation->sources[2] = operation->sources[3] = OPERAND_NONE;
    operation->constant = constant;
}
