/* The loops of one hot function, with their samples, source lines and use of vectors. For a table
 * of all a run's loops, build the view "loops". */
#pragma once
#include "analysis/code/code_profile.h"
#include "analysis/code/loop_nest.h"
#include "analysis/code/vector_use.h"

struct loop {
    uint64_t addr;   /* of its header, where each turn starts */
    uint32_t parent; /* an index, or NO_LOOP */
    uint32_t depth;  /* 1 for an outermost loop */
    bool is_innermost;
    bool is_guessed;     /* it holds a jump whose cases are not known */
    bool has_call;       /* outside the loops within it */
    u32_list body;       /* its instructions, less those of the loops within it */
    struct tally *self;  /* of the body. Time in called functions is theirs */
    struct tally *total; /* with the loops within it */

    /* Where the source has it, which may be in an inlined function. All 0 without lines. */
    symbol_id source_symbol;
    file_id file;
    uint32_t first_line, last_line;

    struct vector_use vectors; /* of the body */
};

struct loops {
    VEC(struct loop) all; /* sampled or not; parents before children */
    u32_list loop_of;     /* by instruction: the innermost loop that holds it, or NO_LOOP */
    flow_graph graph;
    struct loop_nest nest; /* its loops are those of `all` */
};

/* `function` is one of `code`'s, after code_profile_decode; without instructions it has no loops.
 * The tallies belong to `code`. */
void loops_init(struct loops *loops, struct code_profile *code,
                const struct hot_function *function);
void loops_deinit(struct loops *loops);

/* "solve.c:10-14", or the loop's address if it has no lines; to be freed. */
char *loop_place(const struct dict *dict, const struct loop *loop);
/* The percentage of its arithmetic instructions that are vector ones; NaN if it has none. */
double loop_vector_percent(const struct loop *loop);
