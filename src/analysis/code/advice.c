#include "analysis/code/advice.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/table/units.h"

/* What to say in each language. */
struct dialect {
    const char *simd, *simd_sum; /* asks for vectors */
    const char *no_overlap;      /* says that arrays are distinct */
    const char *inner_index;     /* which should vary fastest */
    const char *structure, *single, *inlining, *single_constants;
};

static const struct dialect dialects[] = {
    [LANGUAGE_UNKNOWN] = {"OpenMP's `simd`", "OpenMP's `simd reduction`",
                          "tell the compiler that its arrays do not overlap", "the contiguous",
                          "structure", "single precision",
                          "define it in the same file, or link with -flto",
                          "give its constants, variables and functions one precision"},
    [LANGUAGE_C] = {"`#pragma omp simd`", "`#pragma omp simd reduction`",
                    "declare its pointers `restrict`", "the last", "struct", "`float`",
                    "make it `static inline` in a header, or link with -flto",
                    "write constants as 0.5f, and call sqrtf and its like"},
    [LANGUAGE_CXX] = {"`#pragma omp simd`", "`#pragma omp simd reduction`",
                      "declare its pointers `__restrict`", "the last", "struct", "`float`",
                      "define it in a header, or link with -flto",
                      "write constants as 0.5f, and call std::sqrt and its like"},
    [LANGUAGE_FORTRAN] = {"`!$omp simd`", "`!$omp simd reduction`", "write it as `do concurrent`",
                          "the first", "derived type", "`real(4)`",
                          "put it in the same module, or link with -flto",
                          "give its constants and variables one kind"},
    [LANGUAGE_RUST] = {NULL, NULL, "iterate with `zip` over slices, which checks no bounds",
                       "the last", "struct", "`f32`", "mark it `#[inline]`, or set `lto = true`",
                       "keep its values in `f32`"},
};

static const struct build *build_in(const struct advice *advice) {
    return &advice->diagnoses->build;
}

static const struct dialect *dialect_of(const struct advice *advice) {
    return &dialects[build_in(advice)->language];
}

static bool has_fast_math(const struct build *build) {
    return build->level == 'f' || build_has_flag(build, "-ffast-math");
}

static bool lacks_vectoriser(const struct build *build) {
    return build->compiler == COMPILER_GCC && build->level && !strchr("3f", build->level);
}

static bool lacks_native(const struct advice *advice) {
    const struct build *build = build_in(advice);
    return !build->has_wide_target && advice->diagnoses->machine_bits > 128;
}

/* `flag`, after what else the build needs before that gives vectors. */
static void write_missing_flags(const struct advice *advice, const char *flag, struct buffer *out) {
    const struct build *build = build_in(advice);
    buffer_printf(out, "%s%s", lacks_vectoriser(build) ? "-O3 " : "", flag);
}

static void write_directive(const struct advice *advice, const char *directive,
                            struct buffer *out) {
    const struct build *build = build_in(advice);
    buffer_printf(out, "put %s before it", directive);
    if (!build_has_flag(build, "-fopenmp") && !build_has_flag(build, "-fopenmp-simd"))
        buffer_text(out, " and build with -fopenmp-simd");
}

void advice_write_rebuild(const struct build *build, enum issue issue, struct buffer *out) {
    if (issue == ISSUE_UNOPTIMISED)
        buffer_text(out,
                    build->language == LANGUAGE_RUST
                        ? "Build it with `cargo build --release`, or -C opt-level=3."
                        : "Build it with -O2 or -O3; in CMake, choose Release or RelWithDebInfo.");
    else if (build->has_wide_target)
        buffer_text(out, "Build it without -mprefer-vector-width=128.");
    else
        buffer_printf(out, "If it need not run on older processors, build it there with %s%s.",
                      lacks_vectoriser(build) ? "-O3 " : "", build_native_flag(build));
}

static void write_unoptimised(const struct advice *advice, struct buffer *out) {
    buffer_text(out, "was built without optimisation. ");
    advice_write_rebuild(build_in(advice), ISSUE_UNOPTIMISED, out);
}

static const struct access *first_cause(const struct advice *advice, enum issue issue) {
    return diagnosis_access(advice->diagnosis, advice->diagnosis->causes[issue].at[0]);
}

static void write_strided(const struct advice *advice, struct buffer *out) {
    const struct diagnosis *diagnosis = advice->diagnosis;
    const struct access *access = first_cause(advice, ISSUE_STRIDED);
    const struct dialect *dialect = dialect_of(advice);
    if (diagnosis->nesting == NESTING_REVERSED) {
        AUTO_FREE char *outer = loop_place(advice->code->run->dict, diagnosis->unit_loop);
        bool is_next = diagnosis->unit_loop->depth + 1 == diagnosis->loop->depth;
        buffer_printf(out,
                      "is in a nest in the wrong order: it strides through memory, while the "
                      "%s%s has unit stride. Interchange the two, so that the innermost loop "
                      "runs over %s index.",
                      is_next ? "loop around it" : "outer loop at ", is_next ? "" : outer,
                      dialect->inner_index);
    } else if (diagnosis->nesting == NESTING_TRANSPOSED) {
        buffer_text(out, "strides through one array while it steps through another, so no order of "
                         "the nest suits both. Work in tiles, of 16 by 16 elements or so.");
    } else if (!access->run_bytes) {
        buffer_printf(out,
                      "loads whole vectors, and keeps only a few elements of each. Keep what it "
                      "uses in an array of its own, as by one array for each member of a %s.",
                      dialect->structure);
    } else if (access->stride && access->stride <= (uint64_t)4 * CACHE_LINE_BYTES) {
        buffer_printf(
            out,
            "uses %u bytes of every %" PRIu64 ", so most of what it fetches is wasted. Keep "
            "what it uses in an array of its own, as by one array for each member of a %s.",
            access->run_bytes, access->stride, dialect->structure);
    } else {
        buffer_printf(
            out,
            "strides through memory%s. Make it run over %s index, by interchanging it with "
            "the loop that calls or surrounds it, or by transposing the array.",
            access->stride ? "" : ", unless its step is one element when it runs",
            dialect->inner_index);
    }
}

static void write_indirect(const struct advice *advice, struct buffer *out) {
    if (advice->diagnosis->chains.longest.chases)
        buffer_text(out,
                    "follows links, so each load waits for the one before. Keep the items in an "
                    "array in the order of their use, or follow several lists at once.");
    else if (first_cause(advice, ISSUE_INDIRECT)->has_own_pointer)
        buffer_text(out,
                    "reaches each item through a pointer of its own. Store the items themselves in "
                    "one array, in the order of their use, and index that.");
    else if (first_cause(advice, ISSUE_INDIRECT)->motion.kind == MOTION_SCRAMBLED)
        buffer_text(out, "waits for memory at addresses that it computes, as from a hash. Make the "
                         "table smaller, or compute addresses some turns ahead and prefetch them.");
    else
        buffer_text(out,
                    "reaches memory through indices or pointers that it loads. If they jump "
                    "about in much data, sort them, or store the data in the order of its use.");
}

/* "exp" for exp@plt and __exp_fma. */
static void write_callee(const struct advice *advice, bool is_math, struct buffer *out) {
    const char *name = dict_symbol_name(advice->code->run->dict, advice->diagnosis->callee);
    name += is_math ? strspn(name, "_") : 0;
    buffer_printf(out, "calls %.*s ", (int)strcspn(name, is_math ? "@_" : ""), name);
}

static void write_math_call(const struct advice *advice, struct buffer *out) {
    const struct build *build = build_in(advice);
    write_callee(advice, true, out);
    buffer_text(out, "for one number at a time. Reuse results that repeat, or ");
    if (build->compiler == COMPILER_RUSTC || (has_fast_math(build) && !lacks_vectoriser(build))) {
        buffer_text(out, "apply a vector math library to whole arrays.");
        return;
    }
    buffer_text(out, "build with ");
    write_missing_flags(advice, has_fast_math(build) ? "" : "-ffast-math ", out);
    buffer_printf(out, "%sto call the C library's vector forms, which round differently.",
                  build->compiler == COMPILER_CLANG ? "-fveclib=libmvec " : "");
}

static void write_division(const struct advice *advice, struct buffer *out) {
    const struct diagnosis *diagnosis = advice->diagnosis;
    const struct build *build = build_in(advice);
    const struct turn *turn = &diagnosis->turn;
    buffer_printf(out, "waits for %s. ",
                  !turn->roots      ? "division"
                  : turn->divisions ? "division and square roots"
                                    : "square roots");
    if (diagnosis->divides_integers) {
        buffer_text(out, diagnosis->has_fixed_divisor
                             ? "The divisor does not change, so make it a constant or a power of "
                               "two, or replace the remainder by a counter that wraps."
                             : "Divide less often, or in floating point where that is exact.");
    } else if (diagnosis->has_fixed_divisor) {
        buffer_text(out, "A divisor does not change, so take its reciprocal before the loop and "
                         "multiply, which rounds differently.");
    } else if (turn->roots && diagnosis->loop->has_call && build->compiler != COMPILER_RUSTC &&
               !has_fast_math(build) && !build_has_flag(build, "-fno-math-errno")) {
        buffer_text(out, "Build with ");
        write_missing_flags(advice, "-fno-math-errno", out);
        buffer_text(out, ", so that several roots can be taken at once.");
    } else {
        bool may_widen =
            !diagnosis->chains.recurrences && !turn->has_branches &&
            (diagnosis->causes[ISSUE_SCALAR].count || diagnosis->causes[ISSUE_NARROW].count);
        bool names_flags = may_widen && (lacks_vectoriser(build) || lacks_native(advice));
        if (names_flags) {
            buffer_text(out, "Build with ");
            write_missing_flags(advice, lacks_native(advice) ? build_native_flag(build) : "", out);
            buffer_printf(out, "%sto do more at once, and ", lacks_native(advice) ? " " : "");
        }
        buffer_printf(out,
                      "%so fewer, as by a common denominator or by comparing squares; or use %s if "
                      "that is precise enough.",
                      names_flags ? "d" : "D", dialect_of(advice)->single);
    }
}

static void write_reordering(const struct advice *advice, struct buffer *out) {
    const struct dialect *dialect = dialect_of(advice);
    if (has_fast_math(build_in(advice)) && lacks_vectoriser(build_in(advice))) {
        buffer_text(out, "Build it with -O3, which keeps partial results in a vector.");
        return;
    }
    buffer_text(out, "If another order of rounding will do, keep several partial results");
    if (dialect->simd_sum) {
        buffer_text(out, ", or ");
        write_directive(advice, dialect->simd_sum, out);
    } else {
        buffer_text(out, ", as over `chunks_exact(8)`");
    }
    buffer_char(out, '.');
}

static void write_chain(const struct advice *advice, struct buffer *out) {
    const struct chain *chain = &advice->diagnosis->chains.longest;
    if (chain->is_reduction && chain->passes_memory) {
        buffer_text(out,
                    "keeps a running result in memory, so each turn waits to load what the last "
                    "one stored. Keep it in a local variable, and store it after the loop.");
    } else if (chain->is_reduction) {
        buffer_printf(out, "%s one value at a time, and each step waits for the last. ",
                      chain->is_extreme ? "compares" : "accumulates");
        write_reordering(advice, out);
    } else {
        buffer_printf(
            out,
            "needs each turn's result before it can start the next. %s several "
            "independent sequences in one loop, or rewrite the recurrence to take several "
            "steps at once.",
            chain->passes_memory ? "Carry it in a local variable, work on" : "Work on");
    }
}

static void write_call(const struct advice *advice, struct buffer *out) {
    write_callee(advice, false, out);
    buffer_text(out, "each turn, which does little and keeps it from being vectorised. ");
    if (advice->function->instructions.at[advice->diagnosis->causes[ISSUE_CALL].at[0]].target &&
        advice->function->steps[advice->diagnosis->causes[ISSUE_CALL].at[0]].callee)
        buffer_printf(out, "Let it be inlined: %s.", dialect_of(advice)->inlining);
    else
        buffer_text(out, "Choose the function outside the loop, so that it can be inlined.");
}

static void write_conversion(const struct advice *advice, struct buffer *out) {
    buffer_printf(out, "converts to double precision and back. If single is enough, %s.",
                  dialect_of(advice)->single_constants);
}

static bool has_assumed_shape(const struct turn *turn) {
    vec_each (access, &turn->accesses)
        if (access->has_assumed_unit)
            return true;
    return false;
}

static void write_scalar(const struct advice *advice, struct buffer *out) {
    const struct diagnosis *diagnosis = advice->diagnosis;
    const struct build *build = build_in(advice);
    const struct dialect *dialect = dialect_of(advice);
    buffer_printf(out, "is %sscalar. ", diagnosis->turn.vectors.vector ? "mostly " : "");
    if (diagnosis->has_vector_twin) {
        buffer_text(out,
                    "Its vector form seldom runs, so its arrays overlap, are not contiguous or "
                    "are short: give it longer, separate ones.");
    } else if (build_has_flag(build, "-fno-tree-vectorize")) {
        buffer_printf(out, "Build it %swithout -fno-tree-vectorize.",
                      lacks_vectoriser(build) ? "with -O3 and " : "");
    } else if (diagnosis->chains.float_reductions && !has_fast_math(build)) {
        write_reordering(advice, out);
    } else if (diagnosis->turn.has_branches) {
        buffer_text(out,
                    "Replace its branch by a choice between two values that are both computed");
        buffer_text(out, lacks_vectoriser(build) ? ", and build with -O3." : ".");
    } else if (lacks_vectoriser(build)) {
        buffer_printf(out, "Build it with -O3%s%s, as GCC vectorises few loops at -O%c%s.",
                      lacks_native(advice) ? " " : "",
                      lacks_native(advice) ? build_native_flag(build) : "", build->level,
                      has_assumed_shape(&diagnosis->turn) ? ", and declare its arrays `contiguous`"
                                                          : "");
    } else if (has_assumed_shape(&diagnosis->turn)) {
        buffer_text(out, "Declare its arrays `contiguous`, if they are.");
    } else {
        buffer_printf(out, "If its turns are independent, %s", dialect->no_overlap);
        if (dialect->simd) {
            buffer_text(out, ", or ");
            write_directive(advice, dialect->simd, out);
        }
        buffer_text(out,
                    build->compiler
                        ? "."
                        : "; GCC vectorises most loops only at its highest level of optimisation.");
    }
}

static void write_narrow(const struct advice *advice, struct buffer *out) {
    buffer_printf(out, "uses vectors of %u bits on a processor that has %u. ",
                  advice->diagnosis->turn.vectors.bits, advice->diagnoses->machine_bits);
    if (advice->diagnosis->uses_intrinsics)
        buffer_printf(out, "Its intrinsics fix that width, so write it with the wider ones%s%s.",
                      lacks_native(advice) ? ", and build with " : "",
                      lacks_native(advice) ? build_native_flag(build_in(advice)) : "");
    else
        advice_write_rebuild(build_in(advice), ISSUE_NARROW, out);
}

static void write_spills(const struct advice *advice, struct buffer *out) {
    (void)advice;
    buffer_text(out, "has more values than registers, and keeps them on the stack. Split it into "
                     "loops that each need fewer, or unroll it less.");
}

static void (*const writers[ISSUE_COUNT])(const struct advice *advice, struct buffer *out) = {
    [ISSUE_UNOPTIMISED] = write_unoptimised,
    [ISSUE_STRIDED] = write_strided,
    [ISSUE_INDIRECT] = write_indirect,
    [ISSUE_MATH_CALL] = write_math_call,
    [ISSUE_DIVISION] = write_division,
    [ISSUE_CHAIN] = write_chain,
    [ISSUE_CALL] = write_call,
    [ISSUE_CONVERSION] = write_conversion,
    [ISSUE_SCALAR] = write_scalar,
    [ISSUE_NARROW] = write_narrow,
    [ISSUE_SPILLS] = write_spills,
};

void advice_write_message(const struct advice *advice, struct buffer *out) {
    const struct dict *dict = advice->code->run->dict;
    AUTO_FREE char *place = loop_place(dict, advice->diagnosis->loop);
    buffer_printf(out, "The loop at %s in %s ", place,
                  dict_symbol_name(dict, advice->function->symbol));
    writers[advice->diagnosis->issues.at[0]](advice, out);
}

static void write_facts(const struct advice *advice, struct buffer *out) {
    const struct diagnosis *diagnosis = advice->diagnosis;
    const struct turn *turn = &diagnosis->turn;
    enum issue issue = diagnosis->issues.at[0];
    size_t causes = diagnosis->causes[issue].count;
    if (issue == ISSUE_STRIDED || issue == ISSUE_INDIRECT) {
        uint64_t stride = first_cause(advice, issue)->stride;
        buffer_printf(out, "%s accesses are %zu of its %zu",
                      issue == ISSUE_STRIDED ? "strided" : "indirect", causes,
                      turn->accesses.count);
        if (stride)
            buffer_printf(out, ", with a stride of %" PRIu64 " bytes", stride);
    } else if (issue == ISSUE_CHAIN) {
        buffer_printf(
            out, "a chain of %zu instruction%s takes about %.0f cycles a turn, and its work %.1f",
            causes, plural(causes), diagnosis->chains.longest.cycles, diagnosis->work_cycles);
    } else if (issue == ISSUE_SCALAR || issue == ISSUE_NARROW) {
        buffer_printf(out, "vector instructions are %u of the %u that do arithmetic",
                      turn->vectors.vector,
                      MAX(vector_use_arithmetic(&turn->vectors), (uint32_t)causes));
    } else {
        bool is_frame = issue == ISSUE_UNOPTIMISED || issue == ISSUE_SPILLS;
        buffer_printf(out, "%s are %zu of its %zu instructions",
                      is_frame                    ? "spills and reloads"
                      : issue == ISSUE_DIVISION   ? "divisions and roots"
                      : issue == ISSUE_CONVERSION ? "conversions"
                                                  : "such calls",
                      is_frame ? turn->spills : causes, turn->path.count);
    }
}

void advice_write_evidence(const struct advice *advice, struct buffer *out) {
    const struct code_profile *code = advice->code;
    const struct diagnosis *diagnosis = advice->diagnosis;
    AUTO_FREE char *place = loop_place(code->run->dict, diagnosis->loop);
    buffer_printf(out, "%s has %.1f %% of %s%s; ", place, diagnosis->percent,
                  dict_event_name(code->run->dict, code->run->events.at[code->time_column]),
                  diagnosis->callee ? " with those calls" : "");
    write_facts(advice, out);
    buffer_char(out, '.');
    if (!isnan(diagnosis->gain_percent))
        buffer_printf(out, " Mending it saves at most %.1f %% of the CPU time.",
                      diagnosis->gain_percent);
}

int advice_compare(const void *left, const void *right) {
    const struct advice *first = left, *second = right;
    const struct diagnosis *a = first->diagnosis, *b = second->diagnosis;
    int order = COMPARE(b->gain_percent, a->gain_percent);
    order = order ? order : COMPARE(b->percent, a->percent);
    order = order ? order : COMPARE(first->function, second->function);
    return order ? order : COMPARE(a->loop, b->loop);
}
