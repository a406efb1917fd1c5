/* How a value changes from one turn of a loop to the next. A value in a loop within that one is
 * taken at that inner loop's first turn. */
#pragma once
#include "analysis/code/values.h"

/* A sum moves as the last of its terms in this list. */
enum motion_kind {
    MOTION_NONE,
    MOTION_FIXED,     /* by `stride` */
    MOTION_STEADY,    /* by the same amount each turn, which only the running program knows */
    MOTION_IRREGULAR, /* in a way that the code does not show */
    MOTION_BOUNDED,   /* within a small table */
    MOTION_SCRAMBLED, /* as a hash or a random number does */
    MOTION_LOADED,    /* as data says */
};

struct motion {
    enum motion_kind kind;
    int64_t stride;
    value_id step; /* of a steady one: what its amount is a multiple of */
};

struct motions {
    struct values *values; /* borrowed */
    uint32_t loop;
    MAP(struct { value_id key; }) stored; /* the addresses that the loop writes to */
    MAP(struct known_motion) known;
    uint32_t depth;
};

void motions_init(struct motions *motions, struct values *values, uint32_t loop);
void motions_deinit(struct motions *motions);

struct motion motion_of(struct motions *motions, value_id value);
/* The value in the loop's first turn, as far as it is a sum of what the loop carries. */
value_id motion_start(struct motions *motions, value_id value);
/* Whether a steady motion is along the first dimension of a Fortran array of assumed shape. Nearly
 * all of those are contiguous. */
bool motion_is_along_first_dimension(const struct values *values, struct motion motion);

static inline bool motion_is_regular(struct motion motion) {
    return motion.kind <= MOTION_STEADY;
}
