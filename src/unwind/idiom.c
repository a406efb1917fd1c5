#include "unwind/idiom.h"

static bool matches(const char *text, const uint8_t *code) {
    for (size_t digit = 0; *text; text++) {
        if (*text == '|')
            continue;
        unsigned value = digit % 2 ? code[digit / 2] & 15 : code[digit / 2] >> 4;
        if (*text != '.' && *text != "0123456789abcdef"[value])
            return false;
        digit++;
    }
    return true;
}

static bool matches_at_a_mark(const char *text, const struct unwind_window *window) {
    size_t marks = 0;
    for (const char *mark = text; (mark = strchr(mark, '|')); mark++, marks++)
        if (matches(text, window->bytes + UNWIND_REACH - ((size_t)(mark - text) - marks) / 2))
            return true;
    return false;
}

enum unwind_idiom unwind_idiom_at(enum arch arch, const struct unwind_window *window) {
    const struct unwind_arch *ops = unwind_arch_of(arch);
    for (size_t i = 0; i < ops->pattern_count; i++)
        if (matches_at_a_mark(ops->patterns[i].text, window))
            return ops->patterns[i].idiom;
    return IDIOM_NONE;
}

enum unwind_call unwind_call_before(enum arch arch, const struct unwind_window *window,
                                    int64_t *distance) {
    const struct unwind_arch *ops = unwind_arch_of(arch);
    return ops->call_before ? ops->call_before(window->bytes + UNWIND_REACH, distance) : CALL_NONE;
}

bool unwind_code_calls(enum arch arch, const uint8_t *code, size_t size, int64_t distance) {
    const struct unwind_arch *ops = unwind_arch_of(arch);
    return ops->code_calls && ops->code_calls(code, size, distance);
}

bool unwind_code_jumps(enum arch arch, const uint8_t *code, size_t size, int64_t distance) {
    const struct unwind_arch *ops = unwind_arch_of(arch);
    return ops->code_jumps && ops->code_jumps(code, size, distance);
}

bool unwind_code_jumps_indirectly(enum arch arch, const uint8_t *code, size_t size) {
    const struct unwind_arch *ops = unwind_arch_of(arch);
    return ops->code_jumps_indirectly && ops->code_jumps_indirectly(code, size);
}
