#include "import/script_extras.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/extremes.h"

enum {
    COLUMN_WIDTH = 16,
    NUMBER_DIGITS = 14, /* with more, the blank before it may be an ordinary one */
    BPF_INDENT = 18,
    PAGE_SIZES = 2, /* of the data and of the code */
};

static bool starts_with(struct slice text, const char *prefix) {
    return slice_cut_prefix(&text, prefix);
}

static bool contains(struct slice text, const char *part) {
    struct slice before, after;
    return slice_split(text, part, &before, &after);
}

static bool is_hex(struct slice word) {
    uint64_t number;
    return slice_to_hex(word, &number);
}

/* "ABI:2", or "AX:0x1f" from a perf that prints no ABI. */
static bool is_register(struct slice word) {
    struct slice name, value;
    if (!memchr(word.at, ':', MIN(word.length, strlen("FLAGS:"))))
        return false;
    if (slice_is(word, "ABI:1") || slice_is(word, "ABI:2"))
        return true;
    return slice_split(word, ":0x", &name, &value) && name.length &&
           isalpha((unsigned char)*name.at) && is_hex(value);
}

/* "FROM/TO/P/-/-/CYCLES", where the three flags tell of prediction, transaction and abort. */
static bool is_branch(struct slice word) {
    for (size_t i = 1; i + strlen("/-/-/") < word.length; i++) {
        const char *at = word.at + i;
        if (at[0] == '/' && at[2] == '/' && at[4] == '/' && strchr("MPN-", at[-1]) &&
            strchr("X-", at[1]) && strchr("A-", at[3]) && isdigit((unsigned char)at[5]))
            return true;
    }
    return false;
}

/* A branch's first symbol may have blanks in it, so only the end of an image shows its start. */
static struct slice before_branch(struct slice text) {
    struct slice symbol, rest, image;
    if ((slice_split(text, " (/", &symbol, &rest) || slice_split(text, " ([", &symbol, &rest)) &&
        slice_split(rest, ") ", &image, &rest))
        return slice_between(text.at, slice_end(image) + 1);
    return text;
}

/* Most lines have none of these, and are not worth splitting into words. */
static bool may_have_labels(struct slice text) {
    return text.length && (memchr(text.at, ':', text.length) || memchr(text.at, '-', text.length) ||
                           contains(text, "/X/A/") || memchr(text.at + 1, '\t', text.length - 1));
}

struct slice script_before_labelled_extras(struct slice text) {
    if (!may_have_labels(text))
        return text;
    for (struct slice rest = text; rest.length;) {
        struct slice before = slice_between(text.at, rest.at), word = slice_cut_word(&rest);
        struct slice gap = slice_between(slice_end(before), word.at);
        if (!gap.length || !word.length)
            continue;
        bool is_assembly = slice_is(gap, "\t\t") || (before.length && contains(gap, "\t\t"));
        if (slice_is(word, "ilen:") || slice_is(word, "insn:") || slice_is(word, "IPC:") ||
            is_register(word) ||
            (is_assembly && islower((unsigned char)*word.at) && !contains(rest, " (/") &&
             !contains(rest, " ([")))
            return before;
        if (is_branch(word))
            return before_branch(before);
    }
    return text;
}

static bool is_page_size(struct slice word) {
    uint64_t number;
    return slice_is(word, "N/A") ||
           (word.length > 1 && strchr("BKMG", slice_end(word)[-1]) &&
            slice_to_decimal((struct slice){word.at, word.length - 1}, &number));
}

/* The sampled address has a blank before its column, which these numbers lack. */
static struct slice before_numbers(struct slice text) {
    for (struct slice rest = text;; text = rest) {
        struct slice word = slice_cut_last_word(&rest);
        while (slice_ends_in(rest, ' '))
            rest.length--;
        if (text.length - rest.length != COLUMN_WIDTH || word.length > NUMBER_DIGITS ||
            !is_hex(word))
            return text;
    }
}

struct slice script_before_extras(struct slice text) {
    text = script_before_labelled_extras(text);
    struct slice rest = text;
    for (int i = 0; i < PAGE_SIZES && is_page_size(slice_cut_last_word(&rest)); i++) {
        slice_cut_suffix(&rest, " ");
        text = rest;
    }
    return before_numbers(text);
}

struct slice script_before_columns(struct slice text) {
    struct slice decoded;
    if (text.length && memchr(text.at, '|', text.length))
        slice_split(text, " |OP ", &text, &decoded);
    while (slice_ends_in(text, ' '))
        text.length--;
    return before_numbers(text);
}

/* -F brstackinsn lists instructions, under the names of their functions, with remarks between. */
static bool is_listing(struct slice line) {
    static const char *const remarks[] = {"block ", "brstack does", "cannot ", "mismatch ", "... "};
    if (!slice_cut_prefix(&line, "\t") || !line.length || slice_is_blank(*line.at))
        return false;
    struct slice rest = line;
    if (is_hex(slice_cut_word(&rest)))
        return rest.at - line.at == COLUMN_WIDTH && starts_with(rest, "\t");
    for (size_t i = 0; i < COUNT_OF(remarks); i++)
        if (starts_with(line, remarks[i]))
            return true;
    return slice_ends_in(line, ':') || contains(line, ":\t");
}

static bool is_bpf_output(struct slice line) {
    struct slice text = slice_trim(line), rest = text, offset = slice_cut_word(&rest);
    return starts_with(text, "BPF output:") || starts_with(text, "BPF string:") ||
           (text.at - line.at == BPF_INDENT && slice_cut_suffix(&offset, ":") && is_hex(offset));
}

bool script_is_extra_line(struct slice line) {
    if (line.length > 1 && line.at[0] == '|')
        return isdigit((unsigned char)line.at[1]);
    if (!line.length || !slice_is_blank(line.at[0]))
        return false;
    if (is_listing(line) || is_bpf_output(line))
        return true;
    /* Before a branch there may be the first words of its symbol, but no head or source line. */
    struct slice before = script_before_extras(line), after = line;
    bool has_branch = before.length < line.length && is_branch(slice_cut_last_word(&after));
    return !before.length || (has_branch && !starts_with(line, "  ") && !contains(before, ": ") &&
                              !contains(before, "  "));
}
