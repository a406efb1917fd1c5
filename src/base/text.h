/* Small operations on strings, and the guard between a profiled program's names and a terminal.
 * The functions that look at characters expect LC_CTYPE to be C.UTF-8, as main sets it. */
#pragma once
#include <stdbool.h>
#include <wchar.h>

#include "base/buffer.h"

static inline bool text_starts_with(const char *text, const char *prefix) {
    return !strncmp(text, prefix, strlen(prefix));
}

bool text_ends_with(const char *text, const char *suffix);
/* Whether `word` is one of `words`, which has a space on both sides of each. */
bool text_is_among(const char *word, const char *words);
/* What follows the last slash. */
const char *text_base_name(const char *path);
/* Cuts white space from both ends, in place. */
char *text_trim(char *text);
/* Appends the trimmed, non-empty pieces of `text` between any of `separators`. */
void text_split(const char *text, const char *separators, owned_text_list *ret);
/* Appends every line of a file that was typed or pasted: with any line ends, a byte-order mark, or
 * no-break spaces for plain ones. False if it holds a NUL, as UTF-16 does. */
bool text_split_lines(const char *text, size_t size, owned_text_list *ret);
/* Whether all of `text` is one number: decimal, or hexadecimal after 0x. */
bool text_to_u64(const char *text, uint64_t *ret);
/* The same for one number or a range, as in 2-5. */
bool text_to_range(const char *text, uint64_t *first, uint64_t *last);
bool text_to_double(const char *text, double *ret);
/* Whether `text` is `pattern` itself or matches it as a shell glob. Names such as `[kernel]` and
 * `operator[]` look like globs, which is why both count. */
bool text_matches(const char *pattern, const char *text);
/* Whether `text` matches one of the globs, which end in NULL. */
bool text_matches_one_of(const char *text, const char *const *patterns);
#define MATCHES(text, ...) text_matches_one_of(text, (const char *[]){__VA_ARGS__, NULL})
/* "1,234,567", to be freed. */
char *text_grouped_digits(uint64_t number);
/* Single-character edits between two strings, ignoring case; for "did you mean". */
size_t text_distance(const char *a, const char *b);

/* Steps over the character at `*text`. A byte that is not UTF-8 gives U+FFFD. */
wchar_t text_next_char(const char **text);
/* Appends a code point in UTF-8. */
void text_append_char(struct buffer *out, uint32_t character);
/* Appends `text` with a question mark for each control, direction mark and invalid byte. */
void text_append_printable(struct buffer *out, const char *text);
