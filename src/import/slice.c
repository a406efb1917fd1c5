#include "import/slice.h"

/* Whether any of eight bytes is a space or below. */
static bool may_hold_blank(const char *bytes) {
    const uint64_t ones = UINT64_MAX / UINT8_MAX;
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return (word - ones * (' ' + 1)) & ~word & ones * 0x80;
}

struct slice slice_cut_word(struct slice *text) {
    const char *from = text->at, *end = slice_end(*text);
    /* perf pads its columns widely. */
    while (end - from >= 4 && !memcmp(from, "    ", 4))
        from += 4;
    while (from < end && slice_is_blank(*from))
        from++;
    const char *to = from;
    while (end - to >= 8 && !may_hold_blank(to))
        to += 8;
    while (to < end && !slice_is_blank(*to))
        to++;
    *text = slice_between(to, end);
    return slice_between(from, to);
}

struct slice slice_cut_last_word(struct slice *text) {
    const char *to = slice_end(*text);
    while (to > text->at && slice_is_blank(to[-1]))
        to--;
    const char *from = to;
    while (from > text->at && !slice_is_blank(from[-1]))
        from--;
    *text = slice_between(text->at, from);
    return slice_between(from, to);
}

bool slice_split(struct slice text, const char *separator, struct slice *before,
                 struct slice *after) {
    size_t length = strlen(separator);
    const char *found = text.length ? memmem(text.at, text.length, separator, length) : NULL;
    if (!found)
        return false;
    *before = slice_between(text.at, found);
    *after = slice_between(found + length, slice_end(text));
    return true;
}

bool slice_split_last(struct slice text, const char *separator, struct slice *before,
                      struct slice *after) {
    size_t length = strlen(separator);
    for (size_t end = text.length; end >= length; end--) {
        const char *found = text.at + end - length;
        if (*found == *separator && !memcmp(found, separator, length)) {
            *before = slice_between(text.at, found);
            *after = slice_between(found + length, slice_end(text));
            return true;
        }
    }
    return false;
}

bool slice_to_decimal(struct slice text, uint64_t *ret) {
    uint64_t value = 0;
    if (!text.length)
        return false;
    for (size_t i = 0; i < text.length; i++) {
        unsigned digit = (unsigned)(text.at[i] - '0');
        if (digit > 9 || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, digit, &value))
            return false;
    }
    *ret = value;
    return true;
}

bool slice_to_hex(struct slice text, uint64_t *ret) {
    uint64_t value = 0;
    if (!text.length || text.length > 16)
        return false;
    for (size_t i = 0; i < text.length; i++) {
        unsigned digit = (unsigned)(text.at[i] - '0'), letter = (unsigned)((text.at[i] | 32) - 'a');
        if (digit > 9 && letter > 5)
            return false;
        value = value << 4 | (digit > 9 ? letter + 10 : digit);
    }
    *ret = value;
    return true;
}

bool slice_to_id(struct slice text, int32_t *ret) {
    uint64_t value;
    if (slice_is(text, "-1"))
        *ret = -1;
    else if (slice_to_decimal(text, &value) && value <= INT32_MAX)
        *ret = (int32_t)value;
    else
        return false;
    return true;
}
