#include "capture/probes/probe_fetch.h"

#include <inttypes.h>

#include "base/text.h"

const struct fetch fetch_unavailable = {.kind = FETCH_UNAVAILABLE, .size = 8};

struct fetch fetch_from(enum fetch_kind kind, const char *format, ...) {
    struct fetch fetch = {.kind = kind, .size = 8};
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(fetch.source, sizeof fetch.source, format, arguments);
    va_end(arguments);
    return fetch;
}

bool fetch_evaluate(const struct operand_place *place, const char *text, uint64_t *ret,
                    bool *has_symbol) {
    *ret = 0;
    *has_symbol = false;
    while (*text) {
        bool is_negative = *text == '-';
        text += is_negative || *text == '+';
        AUTO_FREE char *term = xstrndup(text, strcspn(text, "+-"));
        text += strlen(term);
        uint64_t value;
        if (!text_to_u64(term, &value)) {
            if (!term[0] || !place->find_symbol ||
                !place->find_symbol(place->context, term, &value))
                return false;
            *has_symbol = true;
        }
        *ret += is_negative ? -value : value;
    }
    return true;
}

struct fetch fetch_constant(const struct operand_place *place, const char *text) {
    struct fetch fetch = {.kind = FETCH_CONSTANT, .size = 8};
    bool has_symbol;
    return text[0] && fetch_evaluate(place, text, &fetch.constant, &has_symbol) ? fetch
                                                                                : fetch_unavailable;
}

struct fetch fetch_memory_at(struct fetch base, uint64_t distance) {
    if (base.kind != FETCH_REGISTER)
        return fetch_unavailable;
    return fetch_from(FETCH_MEMORY, "%+" PRId64 "(%s)", (int64_t)distance, base.source);
}

/* The kernel adds this "file offset" to the probe's address less the probe's own file offset. */
struct fetch fetch_variable_at(const struct operand_place *place, uint64_t elf_addr) {
    return fetch_from(FETCH_MEMORY, "@+%" PRId64,
                      (int64_t)(elf_addr - place->elf_addr + place->file_offset));
}
