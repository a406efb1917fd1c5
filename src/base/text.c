#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <math.h>

enum {
    REPLACEMENT_CHAR = 0xfffd,
    LAST_CHAR = 0x10ffff,
};

bool text_ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && !strcmp(text + length - suffix_length, suffix);
}

bool text_is_among(const char *word, const char *words) {
    size_t length = strlen(word);
    for (const char *at = words; length && (at = strstr(at + 1, word));)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

const char *text_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *text_trim(char *text) {
    while (isspace((unsigned char)*text))
        text++;
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]); end--)
        end[-1] = '\0';
    return text;
}

void text_split(const char *text, const char *separators, owned_text_list *ret) {
    AUTO_FREE char *copy = xstrdup(text);
    for (char *rest = copy; rest;) {
        const char *piece = text_trim(strsep(&rest, separators));
        if (*piece)
            vec_push(ret, xstrdup(piece));
    }
}

bool text_split_lines(const char *text, size_t size, owned_text_list *ret) {
    static const char byte_order_mark[] = "\xef\xbb\xbf", no_break_space[] = "\xc2\xa0";
    if (memchr(text, '\0', size))
        return false;
    AUTO_FREE char *copy = xstrndup(text, size);
    for (size_t i = 0; i + 1 < size; i++)
        if (copy[i] == no_break_space[0] && copy[i + 1] == no_break_space[1])
            copy[i] = copy[i + 1] = ' ';
    const char *at = copy + (text_starts_with(copy, byte_order_mark) ? strlen(byte_order_mark) : 0);
    while (*at) {
        size_t length = strcspn(at, "\r\n");
        vec_push(ret, xstrndup(at, length));
        at += length + (text_starts_with(at + length, "\r\n") ? 2 : at[length] != '\0');
    }
    return true;
}

bool text_to_u64(const char *text, uint64_t *ret) {
    char *end;
    errno = 0;
    *ret = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
    return isdigit((unsigned char)*text) && !*end && !errno;
}

bool text_to_range(const char *text, uint64_t *first, uint64_t *last) {
    const char *dash = strchrnul(text, '-');
    AUTO_FREE char *start = xstrndup(text, (size_t)(dash - text));
    return text_to_u64(start, first) && text_to_u64(*dash ? dash + 1 : text, last) &&
           *first <= *last;
}

bool text_to_double(const char *text, double *ret) {
    char *end;
    *ret = strtod(text, &end);
    return end != text && !*end && isfinite(*ret);
}

bool text_matches(const char *pattern, const char *text) {
    /* fnmatch is slow to start, and most texts lack a pattern's first letters. */
    const char *letters = pattern + strspn(pattern, "*");
    bool floats = letters > pattern;
    size_t escapes = *letters == '\\' && letters[1];
    letters += escapes;
    size_t length = escapes + strcspn(letters + escapes, "*?[\\");
    if (!strcmp(pattern, text))
        return true;
    if (floats ? !memmem(text, strlen(text), letters, length) : strncmp(text, letters, length) != 0)
        return false;
    return !fnmatch(pattern, text, 0);
}

char *text_grouped_digits(uint64_t number) {
    if (number < 1000)
        return xasprintf("%u", (unsigned)number);
    AUTO_FREE char *thousands = text_grouped_digits(number / 1000);
    return xasprintf("%s,%03u", thousands, (unsigned)(number % 1000));
}

size_t text_distance(const char *a, const char *b) {
    size_t length = strlen(b);
    AUTO_FREE size_t *row = xcalloc(length + 1, sizeof *row);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced =
                diagonal + (tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

wchar_t text_next_char(const char **text) {
    wchar_t character = (unsigned char)**text;
    size_t size = 1;
    if (character >= 0x80)
        size = mbrtowc(&character, *text, strnlen(*text, 4), &(mbstate_t){0});
    bool valid = size <= 4 && character <= LAST_CHAR;
    *text += valid ? size : 1;
    return valid ? character : REPLACEMENT_CHAR;
}

static bool is_printable(wchar_t c) {
    bool control = c < 0x20 || (c >= 0x7f && c < 0xa0);
    bool reorders = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    bool is_no_character = c >= REPLACEMENT_CHAR && c <= 0xffff; /* XML refuses the last two */
    return !control && !reorders && !is_no_character;
}

void text_append_printable(struct buffer *out, const char *text) {
    while (*text) {
        const char *start = text;
        if (is_printable(text_next_char(&text)))
            buffer_bytes(out, start, (size_t)(text - start));
        else
            buffer_char(out, '?');
    }
}

bool text_matches_one_of(const char *text, const char *const *patterns) {
    for (; *patterns; patterns++)
        if (text_matches(*patterns, text))
            return true;
    return false;
}

void text_append_char(struct buffer *out, uint32_t character) {
    if (character < 0x80) {
        buffer_char(out, (char)character);
        return;
    }
    unsigned rest = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    buffer_char(out, (char)(0xff80 >> rest | character >> 6 * rest));
    while (rest--)
        buffer_char(out, (char)(0x80 | (character >> 6 * rest & 63)));
}
