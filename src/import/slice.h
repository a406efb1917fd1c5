/* A piece of a line, borrowed and not terminated, and the steps that parsers take through one. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct slice {
    const char *at;
    size_t length;
};

static inline struct slice slice_between(const char *from, const char *to) {
    return (struct slice){from, (size_t)(to - from)};
}

static inline const char *slice_end(struct slice text) {
    return text.at + text.length;
}

static inline bool slice_is(struct slice text, const char *word) {
    return text.length == strlen(word) && !memcmp(text.at, word, text.length);
}

static inline bool slice_ends_in(struct slice text, char last) {
    return text.length && text.at[text.length - 1] == last;
}

/* These two remove the affix if it is there. */
static inline bool slice_cut_prefix(struct slice *text, const char *prefix) {
    size_t length = strlen(prefix);
    if (text->length < length || memcmp(text->at, prefix, length) != 0)
        return false;
    *text = slice_between(text->at + length, slice_end(*text));
    return true;
}

static inline bool slice_cut_suffix(struct slice *text, const char *suffix) {
    size_t length = strlen(suffix);
    if (text->length < length || memcmp(slice_end(*text) - length, suffix, length) != 0)
        return false;
    text->length -= length;
    return true;
}

static inline bool slice_is_blank(char byte) {
    return byte == ' ' || byte == '\t';
}

static inline struct slice slice_trim(struct slice text) {
    while (text.length && slice_is_blank(*text.at))
        text.at++, text.length--;
    while (text.length && slice_is_blank(text.at[text.length - 1]))
        text.length--;
    return text;
}

/* Remove and return the first or the last word; it is empty when none is left. */
struct slice slice_cut_word(struct slice *text);
struct slice slice_cut_last_word(struct slice *text);
/* Splits around the first or the last `separator`. Without one, nothing changes. */
bool slice_split(struct slice text, const char *separator, struct slice *before,
                 struct slice *after);
bool slice_split_last(struct slice text, const char *separator, struct slice *before,
                      struct slice *after);

/* Whether all of `text` is one number that fits. Hexadecimal has no 0x. */
bool slice_to_decimal(struct slice text, uint64_t *ret);
bool slice_to_hex(struct slice text, uint64_t *ret);
/* A pid or a tid, which may be -1. */
bool slice_to_id(struct slice text, int32_t *ret);
