#include "analysis/code/diagnosis.h"

#include <math.h>

#include "analysis/code/loop_cost.h"
#include "base/text.h"
#include "model/origins.h"

enum {
    TELLING_SAMPLES = 40, /* fewer do not show where in a loop the time goes */
    SKID = 2,             /* instructions after a slow one that its samples may land on */
    SHORT_TURN = 16,      /* instructions; in so few, any of them matters */
    NOTICED_PERCENT = 10, /* of a loop's samples, at the causes of an issue */
    PROMINENT_PERCENT = 30,
    DOMINANT_PERCENT = 55,
    SCALAR_VECTOR_PERCENT = 25, /* as when products are vectors, and are summed one by one */
    BRANCHY_TURN = 40,      /* instructions; compilers make no vectors of more, if they branch */
    BLOCKED_SUMS = 4,       /* so many at once show that somebody has tuned the loop */
    SMALL_CALLEE_RATIO = 4, /* of its time to the loop's own */
    SMALL_CALLEE_BYTES = 160,
    REMAINDER_RATIO = 2, /* of a vector loop's time to its remainder's */
    LEAST_CHAIN_CYCLES = 3,
    LEAST_SPILLS = 4,
};

struct examiner {
    const struct code_profile *code;
    const struct hot_function *function;
    const struct diagnoses *diagnoses;
    struct values *values;
    struct diagnosis *result;
    const struct turn *turn;
    struct motions motions;
    bool is_packaged;
};

static const struct operation *operation_at(const struct examiner *examiner, uint32_t instruction) {
    return &examiner->values->steps[instruction].operation;
}

static struct tally time_of(const struct examiner *examiner, const struct tally *tallies) {
    return tallies[examiner->code->time_column];
}

static bool lists(const u32_list *list, uint32_t instruction) {
    vec_each (at, list)
        if (*at == instruction)
            return true;
    return false;
}

/* The percentage of the loop's samples at or just after an issue's causes; NaN if they are few. */
static double percent_at(const struct examiner *examiner, enum issue issue) {
    const u32_list *path = &examiner->turn->path, *causes = &examiner->result->causes[issue];
    uint64_t samples = 0, all = time_of(examiner, examiner->result->loop->self).samples;
    for (size_t place = 0; place < path->count; place++) {
        bool is_near = false;
        for (size_t back = 0; back <= SKID; back++)
            is_near |= lists(causes, path->at[(place + SKID * path->count - back) % path->count]);
        if (is_near)
            samples +=
                time_of(examiner, examiner->function->steps[path->at[place]].tallies).samples;
    }
    return all >= TELLING_SAMPLES ? percent_of(samples, all) : NAN;
}

static bool is_vector_loop(const struct vector_use *use) {
    uint32_t arithmetic = vector_use_arithmetic(use);
    return arithmetic ? percent_of(use->vector, arithmetic) >= SCALAR_VECTOR_PERCENT : !!use->isa;
}

/* The code cannot show that an access misses the cache. In a long loop, the samples must agree. */
static bool do_accesses_matter(const struct examiner *examiner, enum issue issue) {
    const u32_list *causes = &examiner->result->causes[issue];
    uint32_t own = 0, moving = 0;
    vec_each (access, &examiner->turn->accesses) {
        moving += access->pattern == PATTERN_CONSTANT ? 0 : access->bytes;
        own += lists(causes, access->instruction) ? access->bytes : 0;
    }
    double percent = percent_at(examiner, issue);
    if (!own || 8 * own < moving)
        return false;
    return examiner->turn->path.count <= SHORT_TURN || percent >= PROMINENT_PERCENT ||
           (4 * own >= moving && !(percent < NOTICED_PERCENT));
}

static bool is_short_step(const struct values *values, struct motion motion) {
    return motion_is_along_first_dimension(values, motion) ||
           (motion.kind == MOTION_FIXED && motion.stride <= CACHE_LINE_BYTES / 2 &&
            motion.stride >= -CACHE_LINE_BYTES / 2);
}

/* A strided access, or one through a table of rows, that would step through a line if the loop of
 * `outer` were the innermost. */
static bool is_cured_by(const struct examiner *examiner, const struct access *access,
                        struct motions *outer) {
    struct motion motion = motion_of(outer, examiner->values->steps[access->instruction].address);
    bool jumps = access->motion.kind == MOTION_LOADED ||
                 (access->pattern == PATTERN_STRIDED && access->wastes_lines &&
                  (!access->stride || access->stride > (uint64_t)llabs(motion.stride)));
    return jumps && is_short_step(examiner->values, motion) &&
           !motion_of(outer, access->motion.step).kind;
}

/* The bytes of the accesses that exchanging two loops would cure and spoil, and that the outer one
 * moves at all. */
struct exchange {
    uint32_t cured, spoiled, moved;
};

static struct exchange weigh_exchange(const struct examiner *examiner, uint32_t loop,
                                      u32_list *cured) {
    AUTO(motions_deinit) struct motions outer;
    motions_init(&outer, examiner->values, loop);
    struct exchange exchange = {0};
    vec_each (access, &examiner->turn->accesses) {
        if (access->pattern == PATTERN_CONSTANT)
            continue;
        struct motion motion =
            motion_of(&outer, examiner->values->steps[access->instruction].address);
        exchange.moved += motion.kind ? access->bytes : 0;
        if (is_cured_by(examiner, access, &outer)) {
            exchange.cured += access->bytes;
            vec_push(cured, access->instruction);
        } else if (access->pattern == PATTERN_UNIT && motion.kind &&
                   !is_short_step(examiner->values, motion)) {
            exchange.spoiled += access->bytes;
        }
    }
    return exchange;
}

/* False if the nest is in tiles already, so that its strides do no harm. */
static bool find_nesting(struct examiner *examiner) {
    struct diagnosis *result = examiner->result;
    const struct loops *loops = examiner->values->loops;
    for (uint32_t at = result->loop->parent; at != NO_LOOP; at = loops->all.at[at].parent) {
        AUTO(vec_free) u32_list cured = {0};
        struct exchange exchange = weigh_exchange(examiner, at, &cured);
        if (result->nesting == NESTING_TRANSPOSED && exchange.moved)
            return false;
        if (result->nesting || !exchange.cured)
            continue;
        result->nesting = exchange.cured > exchange.spoiled ? NESTING_REVERSED : NESTING_TRANSPOSED;
        result->unit_loop = &loops->all.at[at];
        vec_each (instruction, &cured)
            vec_push(&result->causes[ISSUE_STRIDED], *instruction);
    }
    return true;
}

/* Code for arrays of any layout has steps that only the running program knows, and the innermost is
 * nearly always one element. It shows by having such a step in the loop around as well, or, in an
 * OpenMP region of Fortran, by loading it. */
static bool may_be_contiguous(const struct examiner *examiner, const struct access *access) {
    const struct values *values = examiner->values;
    uint32_t parent = examiner->result->loop->parent;
    if (access->motion.kind != MOTION_STEADY)
        return false;
    const char *name = dict_symbol_name(examiner->code->run->dict, examiner->function->symbol);
    if (examiner->diagnoses->build.language == LANGUAGE_FORTRAN && strstr(name, "._omp_fn") &&
        values->atoms.at[values_sum(values, access->motion.step).atoms[0]].key.kind == ATOM_LOADED)
        return true;
    if (parent == NO_LOOP)
        return false;
    AUTO(motions_deinit) struct motions outer;
    motions_init(&outer, examiner->values, parent);
    return motion_of(&outer, values->steps[access->instruction].address).kind == MOTION_STEADY;
}

/* Searches and parsers are full of strided and indirect accesses, and most of them hit. */
static bool is_control(const struct turn *turn) {
    return (turn->has_branches || turn->calls) && !turn->vectors.scalar_float &&
           !turn->vectors.vector;
}

static bool is_strided(struct examiner *examiner) {
    struct diagnosis *result = examiner->result;
    if (!find_nesting(examiner) || (result->chains.reductions >= BLOCKED_SUMS &&
                                    is_vector_loop(&examiner->turn->vectors) && result->nesting))
        return false;
    vec_each (access, &examiner->turn->accesses)
        if (!result->nesting && access->pattern == PATTERN_STRIDED && access->wastes_lines &&
            access->run_bytes < CACHE_LINE_BYTES / 2 && !may_be_contiguous(examiner, access))
            vec_push(&result->causes[ISSUE_STRIDED], access->instruction);
    return do_accesses_matter(examiner, ISSUE_STRIDED) &&
           (result->nesting || !is_control(examiner->turn) ||
            percent_at(examiner, ISSUE_STRIDED) >= DOMINANT_PERCENT);
}

static bool is_indirect(struct examiner *examiner) {
    struct diagnosis *result = examiner->result;
    bool follows_data = false;
    vec_each (access, &examiner->turn->accesses) {
        if (access->motion.kind < MOTION_SCRAMBLED ||
            lists(&result->causes[ISSUE_STRIDED], access->instruction))
            continue;
        follows_data |= access->motion.kind == MOTION_LOADED;
        vec_push(&result->causes[ISSUE_INDIRECT], access->instruction);
    }
    return do_accesses_matter(examiner, ISSUE_INDIRECT) &&
           ((follows_data && !is_control(examiner->turn)) ||
            percent_at(examiner, ISSUE_INDIRECT) >= DOMINANT_PERCENT);
}

static bool is_math(const struct dict *dict, symbol_id symbol) {
    const char *name = dict_symbol_name(dict, symbol);
    name += strspn(name, "_");
    AUTO_FREE char *stem = xstrndup(name, strcspn(name, "@_"));
    static const char functions[] =
        " exp exp2 exp10 expm1 log log2 log10 log1p pow sin cos tan "
        "sincos asin acos atan atan2 sinh cosh tanh erf erfc cbrt hypot ";
    if (text_is_among(stem, functions))
        return true;
    if (text_ends_with(stem, "f"))
        stem[strlen(stem) - 1] = '\0';
    return text_is_among(stem, functions);
}

/* Whether its code was read, and has no loop and no call. */
static bool runs_straight(const struct code_profile *code, symbol_id symbol) {
    vec_each (function, &code->functions) {
        if (function->symbol != symbol)
            continue;
        vec_each (instruction, &function->instructions)
            if (instruction->flow != FLOW_NEXT && instruction->flow != FLOW_RETURN &&
                (instruction->flow != FLOW_BRANCH || instruction->target <= instruction->addr))
                return false;
        return function->instructions.count;
    }
    return false;
}

static bool is_small_function(const struct examiner *examiner, const struct code_step *step) {
    const struct dict *dict = examiner->code->run->dict;
    return step->sampled_callee && step->sampled_callee != examiner->function->symbol &&
           dict->symbols.at[step->sampled_callee].size <= SMALL_CALLEE_BYTES &&
           !build_is_runtime(dict, dict_symbol_image(dict, step->sampled_callee)) &&
           !strchr(dict_symbol_name(dict, step->sampled_callee), '@') &&
           (runs_straight(examiner->code, step->sampled_callee) ||
            step->called.weight <=
                SMALL_CALLEE_RATIO * time_of(examiner, examiner->result->loop->self).weight);
}

/* Gives the time in the calls that cause the issue, which counts if it is much of the loop's. */
static bool has_calls(struct examiner *examiner, enum issue issue) {
    const struct dict *dict = examiner->code->run->dict;
    struct diagnosis *result = examiner->result;
    struct tally own = {0}, all = time_of(examiner, result->loop->self);
    symbol_id callee = 0;
    vec_each (index, &examiner->turn->path) {
        const struct code_step *step = &examiner->function->steps[*index];
        symbol_id named = is_math(dict, step->callee) ? step->callee : step->sampled_callee;
        tally_add(&all, step->called);
        if (is_math(dict, named) ? issue != ISSUE_MATH_CALL
                                 : issue != ISSUE_CALL || !is_small_function(examiner, step))
            continue;
        callee = callee ? callee : named;
        tally_add(&own, step->called);
        vec_push(&result->causes[issue], *index);
    }
    if (!callee || (own.weight && percent_of(own.weight, all.weight) < PROMINENT_PERCENT))
        return false;
    result->callee = result->callee ? result->callee : callee;
    tally_add(&result->time, own);
    return true;
}

static bool calls_math(struct examiner *examiner) {
    return has_calls(examiner, ISSUE_MATH_CALL);
}

static bool calls_small_function(struct examiner *examiner) {
    return examiner->turn->path.count <= 2 * SHORT_TURN && has_calls(examiner, ISSUE_CALL);
}

static bool is_bound_by_chain(const struct diagnosis *result) {
    double cycles = result->chains.longest.cycles;
    return cycles >= LEAST_CHAIN_CYCLES && 2 * cycles >= 3 * result->work_cycles &&
           !result->turn.calls;
}

static bool divides(struct examiner *examiner) {
    struct diagnosis *result = examiner->result;
    vec_each (index, &examiner->turn->path) {
        const struct evaluated *step = &examiner->values->steps[*index];
        if (!operation_divides(&step->operation))
            continue;
        vec_push(&result->causes[ISSUE_DIVISION], *index);
        result->divides_integers |= !step->operation.is_float;
        result->has_fixed_divisor |= step->operation.action == ACTION_DIVIDE &&
                                     !motion_of(&examiner->motions, step->sources[0]).kind;
    }
    double percent = percent_at(examiner, ISSUE_DIVISION);
    if (!result->causes[ISSUE_DIVISION].count || examiner->turn->calls)
        return false;
    return (is_bound_by_chain(result) && result->chains.longest.divides) ||
           loop_cost_of_divider(examiner->turn, examiner->values) >= result->work_cycles ||
           percent >= PROMINENT_PERCENT;
}

/* Compilers give a vector sum one accumulator, and that is as good as users expect. */
static bool waits_for_chain(struct examiner *examiner) {
    struct diagnosis *result = examiner->result;
    const struct chain *chain = &result->chains.longest;
    vec_each (member, &chain->members)
        vec_push(&result->causes[ISSUE_CHAIN], *member);
    return is_bound_by_chain(result) && !chain->is_vector &&
           (chain->is_float || !chain->is_reduction || chain->passes_memory) &&
           (chain->is_float || !examiner->turn->has_branches ||
            result->causes[ISSUE_INDIRECT].count);
}

static bool converts(struct examiner *examiner) {
    size_t widenings = 0, narrowings = 0;
    vec_each (index, &examiner->turn->path) {
        enum action action = operation_at(examiner, *index)->action;
        widenings += action == ACTION_WIDEN;
        narrowings += action == ACTION_NARROW;
        if (action == ACTION_WIDEN || action == ACTION_NARROW)
            vec_push(&examiner->result->causes[ISSUE_CONVERSION], *index);
    }
    return widenings && narrowings && !examiner->turn->calls &&
           10 * (widenings + narrowings) >= examiner->turn->path.count;
}

static void blame_arithmetic(struct examiner *examiner, enum issue issue, bool is_vector) {
    const struct code_arch *arch = examiner->diagnoses->build.arch;
    vec_each (index, &examiner->turn->path) {
        enum work work = arch->read(&examiner->function->instructions.at[*index]).work;
        value_id result = examiner->values->steps[*index].result;
        bool is_integer =
            work == WORK_INTEGER || operation_at(examiner, *index)->action == ACTION_SELECT;
        if (is_vector
                ? work == WORK_VECTOR
                : work == WORK_FLOAT ||
                      (is_integer && !motion_is_regular(motion_of(&examiner->motions, result))))
            vec_push(&examiner->result->causes[issue], *index);
    }
}

/* Whether its turns could run side by side, as far as the code shows. */
static bool suits_vectors(const struct examiner *examiner, bool may_look_up) {
    const struct turn *turn = examiner->turn;
    size_t streams = 0;
    vec_each (access, &turn->accesses) {
        if (access->pattern > PATTERN_UNIT &&
            !(may_look_up && access->motion.kind == MOTION_BOUNDED))
            return false;
        streams += access->pattern == PATTERN_UNIT;
    }
    vec_each (index, &turn->path)
        if (operation_at(examiner, *index)->has_no_vector_form)
            return false;
    return streams && !turn->calls && !examiner->result->chains.recurrences;
}

static bool is_scalar(struct examiner *examiner) {
    const struct turn *turn = examiner->turn;
    /* No word in the source makes clang vectorise such a loop. */
    if (examiner->result->chains.reuses_loads &&
        examiner->diagnoses->build.compiler == COMPILER_CLANG)
        return false;
    blame_arithmetic(examiner, ISSUE_SCALAR, false);
    return examiner->result->causes[ISSUE_SCALAR].count && !is_vector_loop(&turn->vectors) &&
           turn->is_counted && suits_vectors(examiner, false) &&
           examiner->result->chains.float_reductions < BLOCKED_SUMS &&
           (!turn->has_branches || examiner->result->loop->body.count <= BRANCHY_TURN);
}

static bool is_from_intrinsic(const struct examiner *examiner, uint32_t instruction) {
    const struct dict *dict = examiner->code->run->dict;
    location_id location = examiner->function->steps[instruction].location;
    const char *file = dict_file_path(dict, dict->locations.at[location].key.file);
    return text_ends_with(file, "intrin.h") || text_ends_with(file, "_neon.h") ||
           strstr(file, "/core_arch/");
}

/* Shuffles cost more in wider vectors, so a loop of them gains nothing. */
static bool is_narrow(struct examiner *examiner) {
    const struct diagnoses *diagnoses = examiner->diagnoses;
    const struct vector_use *use = &examiner->turn->vectors;
    blame_arithmetic(examiner, ISSUE_NARROW, true);
    vec_each (index, &examiner->result->causes[ISSUE_NARROW])
        examiner->result->uses_intrinsics |= is_from_intrinsic(examiner, *index);
    uint32_t shuffles = 0;
    vec_each (index, &examiner->turn->path)
        shuffles += operation_at(examiner, *index)->action == ACTION_SHUFFLE;
    /* Partial sums that the source spells out stay as many. */
    if (examiner->result->chains.float_reductions > 1 && is_bound_by_chain(examiner->result))
        return false;
    return use->vector > shuffles && use->bits && use->bits < diagnoses->machine_bits &&
           2 * use->vector > vector_use_arithmetic(use) && suits_vectors(examiner, true) &&
           !examiner->is_packaged &&
           (!diagnoses->build.has_wide_target ||
            build_has_flag(&diagnoses->build, "-mprefer-vector-width=128"));
}

static bool spills(struct examiner *examiner) {
    const struct turn *turn = examiner->turn;
    uint32_t vectors_stored = 0;
    vec_each (index, &turn->path) {
        const struct evaluated *step = &examiner->values->steps[*index];
        if (!step->slot)
            continue;
        vec_push(&examiner->result->causes[ISSUE_SPILLS], *index);
        vectors_stored +=
            operation_stores(&step->operation) && step->operation.sources[0] >= OPERAND_VECTOR;
    }
    return vectors_stored >= LEAST_SPILLS && !turn->calls &&
           percent_of(turn->spills, turn->path.count) >= PROMINENT_PERCENT;
}

static bool is_unoptimised(struct examiner *examiner) {
    return examiner->diagnoses->build.is_unoptimised && !examiner->is_packaged;
}

/* In the order of importance. */
static const struct {
    const char *name;
    bool (*applies)(struct examiner *examiner);
    bool outlives_optimiser;
} rules[ISSUE_COUNT] = {
    [ISSUE_UNOPTIMISED] = {"unoptimised_build", is_unoptimised, true},
    [ISSUE_STRIDED] = {"strided_access", is_strided, true},
    [ISSUE_INDIRECT] = {"indirect_access", is_indirect, true},
    [ISSUE_MATH_CALL] = {"math_call", calls_math},
    [ISSUE_DIVISION] = {"division", divides},
    [ISSUE_CHAIN] = {"dependency_chain", waits_for_chain},
    [ISSUE_CALL] = {"call", calls_small_function},
    [ISSUE_CONVERSION] = {"conversion", converts},
    [ISSUE_SCALAR] = {"scalar_loop", is_scalar},
    [ISSUE_NARROW] = {"narrow_vectors", is_narrow},
    [ISSUE_SPILLS] = {"spills", spills},
};

/* A slow access may be the lesser trouble, if the samples lie at a division or in a call. */
static void let_samples_decide(const struct examiner *examiner) {
    struct diagnosis *result = examiner->result;
    enum issue *issues = result->issues.at;
    for (size_t i = 1; i < result->issues.count; i++) {
        if (issues[0] != ISSUE_STRIDED && issues[0] != ISSUE_INDIRECT)
            return;
        enum issue issue = issues[i];
        if ((issue == ISSUE_MATH_CALL &&
             result->time.weight > 2 * time_of(examiner, result->loop->self).weight) ||
            (issue == ISSUE_DIVISION &&
             percent_at(examiner, issue) > 2 * percent_at(examiner, issues[0]))) {
            memmove(issues + 1, issues, i * sizeof *issues);
            issues[0] = issue;
        }
    }
}

/* The vector loop that a compiler made of the same source, or NULL. Without lines, it is the loop
 * just before. */
static const struct loop *find_vector_twin(const struct loops *loops, const struct loop *loop) {
    const struct loop *twin = NULL, *before = NULL;
    vec_each (other, &loops->all) {
        if (other == loop || !other->is_innermost)
            continue;
        if (other->addr < loop->addr && (!before || other->addr > before->addr))
            before = other;
        if (loop->first_line && other->file == loop->file && other->last_line == loop->last_line &&
            is_vector_loop(&other->vectors) && other->vectors.bits > loop->vectors.bits &&
            (!twin || other->self->weight > twin->self->weight))
            twin = other;
    }
    return !loop->first_line && before && before->parent == loop->parent &&
                   is_vector_loop(&before->vectors) && before->vectors.bits > loop->vectors.bits
               ? before
               : twin;
}

/* Nobody mends a loop that waits, a remainder, a runtime, or what a package has tuned. A package's
 * integer loops are mostly control, such as MPI's polling. */
static bool is_beyond_advice(const struct examiner *examiner, const struct loop *twin) {
    const struct dict *dict = examiner->code->run->dict;
    const struct loop *loop = examiner->result->loop;
    return loop->is_guessed || loop->vectors.waits ||
           build_is_runtime(dict, dict_symbol_image(dict, examiner->function->symbol)) ||
           (examiner->is_packaged &&
            (is_vector_loop(&loop->vectors) || !loop->vectors.scalar_float)) ||
           (twin && time_of(examiner, twin->self).weight >
                        REMAINDER_RATIO * time_of(examiner, loop->self).weight);
}

static void find_issues(struct examiner *examiner) {
    struct diagnosis *result = examiner->result;
    const struct loop *twin = find_vector_twin(examiner->values->loops, result->loop);
    if (is_beyond_advice(examiner, twin))
        return;
    result->has_vector_twin = twin && result->loop->first_line;
    for (enum issue issue = 0; issue < ISSUE_COUNT; issue++) {
        if ((rules[issue].outlives_optimiser || !examiner->diagnoses->build.is_unoptimised) &&
            rules[issue].applies(examiner))
            vec_push(&result->issues, issue);
        else
            result->causes[issue].count = 0;
    }
    let_samples_decide(examiner);
}

static void diagnose(struct examiner *examiner, uint32_t loop, struct diagnosis *result) {
    const struct code_profile *code = examiner->code;
    *result = (struct diagnosis){&examiner->values->loops->all.at[loop]};
    examiner->result = result;
    examiner->turn = &result->turn;
    motions_init(&examiner->motions, examiner->values, loop);
    turn_init(&result->turn, examiner->function, code->time_column, &examiner->motions);
    if (result->turn.path.count) {
        chains_init(&result->chains, examiner->function, &result->turn, &examiner->motions);
        result->time = time_of(examiner, result->loop->self);
        result->work_cycles = loop_cost_of_work(&result->turn);
        result->measured_cycles = loop_cost_measured(code, result->loop, &result->turn);
        find_issues(examiner);
        result->percent = percent_of(result->time.weight, time_of(examiner, code->totals).weight);
    }
    motions_deinit(&examiner->motions);
}

/* What a slow access or a call costs is not in the code, so the bound is all of the loop's time. */
static double gain_of(const struct examiner *examiner, const struct diagnosis *result) {
    if (!examiner->code->has_time)
        return NAN;
    vec_each (issue, &result->issues)
        if (*issue <= ISSUE_MATH_CALL || *issue == ISSUE_CALL)
            return result->percent;
    return result->issues.count
               ? result->percent * loop_cost_saving(&result->turn, examiner->values,
                                                    result->chains.longest.cycles,
                                                    result->measured_cycles,
                                                    examiner->diagnoses->machine_bits)
               : 0;
}

static bool has_samples(const struct code_profile *code, const struct hot_function *function,
                        const struct loop *loop) {
    vec_each (index, &loop->body)
        if (function->steps[*index].called.samples)
            return true;
    return code_profile_share(code, loop->self, code->totals) > 0;
}

void diagnoses_init(struct diagnoses *diagnoses, const struct code_profile *code,
                    const struct hot_function *function, const struct loops *loops) {
    *diagnoses = (struct diagnoses){0};
    const struct dict *dict = code->run->dict;
    const struct code_arch *arch = code_arch_of(function->arch);
    if (!function->instructions.count || !arch->operation_of || !code->profile)
        return;
    AUTO(values_deinit) struct values values;
    values_init(&values, function, loops);
    diagnoses->build = build_of(dict, function, &values);
    diagnoses->machine_bits = arch->useful_vector_bits(origins_whole(dict).vector_bits);
    struct examiner examiner = {
        code, function, diagnoses, &values,
        .is_packaged = build_is_packaged(dict, dict_symbol_image(dict, function->symbol))};
    vec_each (loop, &loops->all) {
        if (!loop->is_innermost || !has_samples(code, function, loop))
            continue;
        struct diagnosis result;
        diagnose(&examiner, (uint32_t)(loop - loops->all.at), &result);
        result.gain_percent = gain_of(&examiner, &result);
        if (result.turn.path.count)
            vec_push(&diagnoses->all, result);
        else
            turn_deinit(&result.turn);
    }
}

void diagnoses_deinit(struct diagnoses *diagnoses) {
    vec_each (diagnosis, &diagnoses->all) {
        turn_deinit(&diagnosis->turn);
        chains_deinit(&diagnosis->chains);
        vec_free(&diagnosis->issues);
        for (enum issue issue = 0; issue < ISSUE_COUNT; issue++)
            vec_free(&diagnosis->causes[issue]);
    }
    vec_free(&diagnoses->all);
}

const struct diagnosis *diagnoses_find(const struct diagnoses *diagnoses, const struct loop *loop) {
    vec_each (diagnosis, &diagnoses->all)
        if (diagnosis->loop == loop)
            return diagnosis;
    return NULL;
}

const char *issue_name(enum issue issue) {
    return rules[issue].name;
}

const char *diagnosis_mark(const struct diagnosis *diagnosis, uint32_t instruction) {
    for (size_t i = 0; diagnosis && i < diagnosis->issues.count; i++)
        if (lists(&diagnosis->causes[diagnosis->issues.at[i]], instruction))
            return issue_name(diagnosis->issues.at[i]);
    return NULL;
}

char *diagnosis_issue_names(const struct diagnosis *diagnosis) {
    AUTO(buffer_deinit) struct buffer names = {0};
    for (size_t i = 0; diagnosis && i < diagnosis->issues.count; i++)
        buffer_printf(&names, "%s%s", i ? " " : "", issue_name(diagnosis->issues.at[i]));
    return xstrdup(buffer_string(&names));
}

const struct access *diagnosis_access(const struct diagnosis *diagnosis, uint32_t instruction) {
    for (size_t i = 0; diagnosis && i < diagnosis->turn.accesses.count; i++)
        if (diagnosis->turn.accesses.at[i].instruction == instruction)
            return &diagnosis->turn.accesses.at[i];
    return NULL;
}
