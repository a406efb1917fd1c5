#include "analysis/code/build.h"

#include "analysis/code/annotated_source.h"
#include "base/text.h"

enum {
    /* Of an unoptimised function's instructions, at least these use its stack frame. */
    FRAME_PERCENT = 5,
    STRAIGHT_FRAME_PERCENT = 20, /* if it has neither flags nor loops to go by */
    INHERITING_PERCENT = 34, /* of its blocks, at most these use a register that they did not set */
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

/* An optimiser moves a loop's test to its end, and enters it from the top. */
static bool has_rotated_loop(const struct hot_function *function, const struct loops *loops) {
    vec_each (loop, &loops->all) {
        bool is_jumped_to = false;
        vec_each (instruction, &function->instructions)
            is_jumped_to |= instruction->flow == FLOW_JUMP && instruction->target == loop->addr;
        if (!is_jumped_to)
            return true;
    }
    return false;
}

/* Whether it stores an argument in its frame, and loads it again before any call. */
static bool reloads_argument(const struct hot_function *function, const struct values *values) {
    const struct block *entry = &values->loops->graph.at[0];
    AUTO(map_free) MAP(struct { uint32_t key; }) stored = {0};
    for (uint32_t i = 0; i < entry->count && function->instructions.at[i].flow != FLOW_CALL; i++) {
        const struct evaluated *step = &values->steps[i];
        if (operation_loads(&step->operation) && map_get(&stored, step->slot) &&
            !step->operation.is_pair)
            return true;
        if (step->slot && operation_stores(&step->operation))
            map_put(&stored, step->slot);
    }
    return false;
}

/* Unoptimised code keeps every variable in memory, so each statement starts with empty registers.
 */
static bool is_unoptimised(const struct build *build, const struct hot_function *function,
                           const struct values *values) {
    const struct loops *loops = values->loops;
    size_t in_frame = 0, inheriting = 0;
    for (size_t i = 0; i < function->instructions.count; i++)
        in_frame += values->steps[i].is_in_frame;
    double frame_percent = percent_of(in_frame, function->instructions.count);
    if (build->level)
        return build->level == '0' && frame_percent >= FRAME_PERCENT;
    for (size_t i = 1; i < loops->graph.count; i++)
        inheriting += inherits_register(build->arch, values, &loops->graph.at[i]);
    if (frame_percent < (loops->all.count ? FRAME_PERCENT : STRAIGHT_FRAME_PERCENT) ||
        percent_of(inheriting, loops->graph.count) > INHERITING_PERCENT)
        return false;
    return loops->all.count ? !has_rotated_loop(function, loops)
                            : reloads_argument(function, values);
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
    vec_each (instruction, &function->instructions)
        build.has_wide_target |= build.arch->needs_wide_vectors(instruction);
    return build;
}
