/* Why each hot innermost loop of a function is slow, and the most that mending it could save.
 *
 *     TRY(code_profile_decode(&code, disassembler));
 *     code_profile_name_callees(&code, disassembler);
 *     loops_init(&loops, &code, function);
 *     diagnoses_init(&diagnoses, &code, function, &loops);
 *
 * All of it comes from the recording, and none from llvm-mca, so it is the same on any machine. */
#pragma once
#include "analysis/code/build.h"
#include "analysis/code/chains.h"

enum issue {
    ISSUE_UNOPTIMISED,
    ISSUE_STRIDED,
    ISSUE_INDIRECT,
    ISSUE_MATH_CALL,
    ISSUE_DIVISION,
    ISSUE_CHAIN,
    ISSUE_CALL,
    ISSUE_CONVERSION,
    ISSUE_SCALAR,
    ISSUE_NARROW,
    ISSUE_SPILLS,
    ISSUE_COUNT,
};

/* What the loops around a strided access do with it. */
enum nesting {
    NESTING_NONE,
    NESTING_REVERSED,   /* one of them has unit stride */
    NESTING_TRANSPOSED, /* but then other accesses would be strided */
};

struct diagnosis {
    const struct loop *loop;
    struct turn turn;
    struct chains chains;
    VEC(enum issue) issues;       /* most important first */
    u32_list causes[ISSUE_COUNT]; /* instructions, in the order of the turn */

    enum nesting nesting;
    const struct loop *unit_loop; /* with a nesting, the one that has unit stride */
    bool has_fixed_divisor, divides_integers;
    bool has_vector_twin; /* the same source also became a vector loop, which seldom ran */
    bool uses_intrinsics;
    symbol_id callee; /* of the first call among the causes; may be 0 */

    double work_cycles;     /* a turn, by a rough model, if no instruction waited for another */
    double measured_cycles; /* a turn, from counters; NaN without them */
    struct tally time;      /* with that of the calls that are its issue */
    double percent;         /* the same, of the run */
    double gain_percent;    /* of the run's time; NaN if no event measures that */
};

struct diagnoses {
    struct build build;
    uint32_t machine_bits;     /* the width that a compiler would choose there; 0 if not known */
    VEC(struct diagnosis) all; /* of the innermost loops that have samples and can be read */
};

/* `loops` must outlive it. Functions without code have no diagnoses, and no `build.arch`. */
void diagnoses_init(struct diagnoses *diagnoses, const struct code_profile *code,
                    const struct hot_function *function, const struct loops *loops);
void diagnoses_deinit(struct diagnoses *diagnoses);

/* NULL if the loop has none. */
const struct diagnosis *diagnoses_find(const struct diagnoses *diagnoses, const struct loop *loop);
/* The most important issue that an instruction of the loop is a cause of; NULL if none. */
const char *diagnosis_mark(const struct diagnosis *diagnosis, uint32_t instruction);
/* Their names with spaces between, to be freed. Accepts NULL. */
char *diagnosis_issue_names(const struct diagnosis *diagnosis);
const char *issue_name(enum issue issue);
/* The access of the instruction; NULL if it has none, or is not on the turn's path. Accepts NULL.
 */
const struct access *diagnosis_access(const struct diagnosis *diagnosis, uint32_t instruction);
