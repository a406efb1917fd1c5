/* One turn of an innermost loop: the way through it that the samples favour, the work that is done
 * along it, and how each of its accesses moves through memory. */
#pragma once
#include "analysis/code/motion.h"

enum {
    CACHE_LINE_BYTES = 64,
    LONGEST_TURN = 2000, /* instructions */
};

enum pattern {
    PATTERN_CONSTANT,
    PATTERN_UNIT,
    PATTERN_STRIDED,
    PATTERN_INDIRECT,
    PATTERN_UNKNOWN,
    PATTERN_COUNT,
};

struct access {
    uint32_t instruction;
    uint32_t bytes;
    enum pattern pattern;
    struct motion motion;
    value_id start; /* its address in the first turn */
    /* With the accesses that move along with it, as in an unrolled loop or a structure. */
    uint64_t stride;       /* bytes from one run of them to the next; 0 if not known */
    uint32_t run_bytes;    /* the longest run; 0 if shuffles pick from whole vectors */
    bool wastes_lines;     /* they use at most half of the cache lines that they touch */
    bool has_own_pointer;  /* an indirect one whose address is the next of an array of pointers */
    bool has_assumed_unit; /* see motion_is_along_first_dimension */
};

struct turn {
    u32_list path; /* instructions, in the order that they run; empty if it cannot be read */
    VEC(struct access) accesses;
    uint32_t loads, stores, bytes_loaded, bytes_stored;
    uint32_t divisions, roots, calls, conversions;
    uint32_t spills; /* stores to the stack frame, and loads of what they stored */
    struct vector_use vectors;
    bool has_branches; /* other ways through it */
    bool is_counted;   /* it has one exit, which data does not decide */
    bool is_scalable;  /* the processor chooses its vectors' width, so its bytes are the least */
};

/* `column` is the profile's for time. */
void turn_init(struct turn *turn, const struct hot_function *function, size_t column,
               struct motions *motions);
void turn_deinit(struct turn *turn);

const char *pattern_name(enum pattern pattern);
