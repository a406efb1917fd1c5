#include "analysis/code/build.h"

#include "analysis/code/annotated_source.h"
#include "base/text.h"

enum {
    /* Of an unoptimised function's instructions, at least these use its stack frame. */
    FRAME_PERCENT = 5,
    HEAVY_FRAME_PERCENT = 15, /* if there is little else to go by */
    RELOAD_PERCENT = 2,
    INHERITING_PERCENT = 34, /* of its blocks, at most these use a register that they did not set */
    FEW_REGISTERS = 13,
    TELLING_INSTRUCTIONS = 50, /* in fewer, one volatile counter would look the same */
};

static bool matches_any(const char *text, const char *globs) {
    AUTO(text_list_free) owned_text_list list = {0};
    text_split(globs, " ", &list);
    vec_each (glob, &list)
        if (text_matches(*glob, text))
            return true;
    return false;
}

bool build_is_packaged(const struct dict *dict, image_id image) {
    const char *path = dict_text(dict, dict->images.at[image].path);
    return !matches_any(path, "/usr/local/* /usr/src/*") &&
           matches_any(path,
                       "/lib/* /lib32/* /lib64/* /bin/* /sbin/* /usr/* /nix/store/* /snap/* "
                       "/gnu/store/* /opt/intel/* /opt/nvidia/* */site-packages/* */.rustup/* "
                       "*conda*/lib/* *conda*/bin/* *mamba*/lib/* *mamba*/bin/* "
                       "*miniforge*/lib/* *miniforge*/bin/*");
}

bool build_is_runtime(const struct dict *dict, image_id image) {
    return matches_any(dict_image_name(dict, image),
                       "\\[* lib[cm][.-]*so* ld-*.so* libmvec.so* libpthread*.so* libgcc_s.so* "
                       "libstdc++.so* libgfortran*.so* libgomp*.so* libomp*.so* libiomp*.so* "
                       "libmkl_*.so* libopenblas*.so*");
}

bool build_has_flag(const struct build *build, const char *flag) {
    AUTO_FREE char *words = xasprintf(" %s ", build->producer);
    return text_is_among(flag, words);
}

const char *build_native_flag(const struct build *build) {
    return build->language == LANGUAGE_RUST ? "-C target-cpu=native" : build->arch->native_flag;
}

static enum language language_of(const struct dict *dict, const struct hot_function *function,
                                 const char *producer) {
    const char *name = dict_text(dict, dict->symbols.at[function->symbol].key.raw_name);
    if (strstr(producer, "rustc") || matches_any(name, "_RN* _ZN*17h????????????????E*"))
        return LANGUAGE_RUST;
    if (strstr(producer, "Fortran") || strstr(producer, "flang") ||
        matches_any(name, "__*_MOD_* _Q[MPQ]* MAIN__*"))
        return LANGUAGE_FORTRAN;
    if (text_starts_with(producer, "GNU C++") || text_starts_with(name, "_Z"))
        return LANGUAGE_CXX;
    const char *file =
        dict_file_path(dict, location_outermost(dict, function->steps[0].location)->file);
    if (matches_any(file, "*.[fF] *.[fF][0-9][0-9]"))
        return LANGUAGE_FORTRAN;
    if (matches_any(file, "*.cc *.cpp *.cxx *.C *.hpp"))
        return LANGUAGE_CXX;
    return text_starts_with(producer, "GNU C") || text_ends_with(file, ".c") ? LANGUAGE_C
                                                                             : LANGUAGE_UNKNOWN;
}

static char level_of(const char *producer) {
    char level = strstr(producer, " -") ? '0' : 0;
    for (const char *at = producer; (at = strstr(at, " -O")); at++)
        level = at[3] && at[3] != ' ' ? at[3] : '1';
    return level;
}

static bool names_wide_target(const struct build *build) {
    const char *flag = strstr(build->producer, " -mcpu=");
    flag = flag ? flag : strstr(build->producer, " -march=");
    const char *value = flag ? strchr(flag, '=') + 1 : NULL;
    AUTO_FREE char *target = value ? xstrndup(value, strcspn(value, " ")) : NULL;
    return strstr(build->producer, " -mavx") ||
           (target && !text_is_among(target, build->arch->narrow_targets));
}

static bool inherits_register(const struct code_arch *arch, const struct values *values,
                              const struct block *block) {
    bool is_set[OPERAND_COUNT] = {[OPERAND_NONE] = true, [OPERAND_MEMORY] = true};
    is_set[arch->stack_pointer] = is_set[arch->frame_pointer] = true;
    for (uint32_t i = block->first; i <= block_last(block); i++) {
        const struct operation *operation = &values->steps[i].operation;
        if (!is_set[operation->base] || !is_set[operation->index] ||
            !is_set[operation->sources[0]] ||
            (operation->sources[1] < OPERAND_VECTOR && !is_set[operation->sources[1]]))
            return true;
        is_set[operation->targets[0]] = is_set[operation->targets[1]] = true;
    }
    return false;
}

/* An optimiser moves a loop's test to its end, enters it from the top, and counts in registers. */
static bool has_optimised_loop(const struct hot_function *function, const struct values *values) {
    vec_each (loop, &values->loops->all) {
        bool is_jumped_to = false;
        size_t in_frame = 0;
        vec_each (instruction, &function->instructions)
            is_jumped_to |= instruction->flow == FLOW_JUMP && instruction->target == loop->addr;
        vec_each (index, &loop->body)
            in_frame += values->steps[*index].is_in_frame;
        if (!is_jumped_to || percent_of(in_frame, loop->body.count) < FRAME_PERCENT)
            return true;
    }
    return false;
}

/* As percentages of a function's instructions. */
struct frame_use {
    double accesses, by_frame_pointer;
    double reloads; /* of what it stored or loaded since the last call or branch */
};

static struct frame_use frame_use_of(const struct code_arch *arch,
                                     const struct hot_function *function,
                                     const struct values *values) {
    AUTO(map_free) MAP(struct { uint32_t key; }) at_hand = {0};
    struct frame_use use = {0};
    double each = percent_of(1, function->instructions.count);
    for (uint32_t i = 0; i < function->instructions.count; i++) {
        const struct evaluated *step = &values->steps[i];
        enum flow flow = function->instructions.at[i].flow;
        use.accesses += step->is_in_frame ? each : 0;
        use.by_frame_pointer +=
            step->is_in_frame && step->operation.base == arch->frame_pointer ? each : 0;
        if (operation_loads(&step->operation) && map_get(&at_hand, step->slot) &&
            !step->operation.is_pair)
            use.reloads += each;
        if (step->slot)
            map_put(&at_hand, step->slot);
        if (flow != FLOW_NEXT && flow != FLOW_JUMP)
            map_clear(&at_hand);
    }
    return use;
}

/* Whether some loop uses so many registers that an optimiser would have to spill. */
static bool has_crowded_loop(const struct values *values) {
    vec_each (loop, &values->loops->all) {
        bool is_used[OPERAND_COUNT] = {0};
        size_t used = 0;
        vec_each (index, &loop->body) {
            const struct operation *operation = &values->steps[*index].operation;
            const uint8_t operands[] = {operation->targets[0], operation->sources[0],
                                        operation->base};
            for (size_t i = 0; i < COUNT_OF(operands); i++) {
                used += operands[i] >= OPERAND_GENERAL && !is_used[operands[i]];
                is_used[operands[i]] = true;
            }
        }
        if (used > FEW_REGISTERS)
            return true;
    }
    return false;
}

/* Unoptimised code keeps every variable in memory, so each statement starts with empty registers.
 * The counters that gfortran and OpenMP add are in registers even so, and then it shows by loading
 * the same things over and over while registers are free. */
static bool is_unoptimised(const struct build *build, const struct hot_function *function,
                           const struct values *values) {
    const struct loops *loops = values->loops;
    struct frame_use use = frame_use_of(build->arch, function, values);
    if (build->level)
        return build->level == '0' && use.accesses >= FRAME_PERCENT;
    vec_each (instruction, &function->instructions) /* only an optimiser aligns with long no-ops */
        if (text_starts_with(instruction->mnemonic, "nop") && *instruction->operands)
            return false;
    if (loops->all.count && use.by_frame_pointer >= HEAVY_FRAME_PERCENT &&
        use.reloads >= RELOAD_PERCENT && function->instructions.count >= TELLING_INSTRUCTIONS &&
        !has_crowded_loop(values))
        return true;
    size_t inheriting = 0;
    for (size_t i = 1; i < loops->graph.count; i++)
        inheriting += inherits_register(build->arch, values, &loops->graph.at[i]);
    if (percent_of(inheriting, loops->graph.count) > INHERITING_PERCENT ||
        has_optimised_loop(function, values))
        return false;
    return loops->all.count ? use.reloads >= RELOAD_PERCENT || use.by_frame_pointer >= FRAME_PERCENT
                            : use.reloads > 0 && use.accesses >= HEAVY_FRAME_PERCENT;
}

struct build build_of(const struct dict *dict, const struct hot_function *function,
                      const struct values *values) {
    const struct code *kept = map_get(&dict->codes, function->symbol);
    struct build build = {code_arch_of(function->arch), dict_text(dict, kept ? kept->producer : 0)};
    build.language = language_of(dict, function, build.producer);
    build.compiler = build.language == LANGUAGE_RUST            ? COMPILER_RUSTC
                     : strstr(build.producer, "clang")          ? COMPILER_CLANG
                     : text_starts_with(build.producer, "GNU ") ? COMPILER_GCC
                                                                : COMPILER_UNKNOWN;
    build.level = build.compiler ? level_of(build.producer) : 0;
    build.is_unoptimised = is_unoptimised(&build, function, values);
    build.has_wide_target = names_wide_target(&build);
    vec_each (instruction, &function->instructions)
        build.has_wide_target |= build.arch->needs_wide_vectors(instruction);
    return build;
}
