/* A filter as the options that would give it, quoted for a shell. Each function appends words with
 * a space before each. What cannot be printed becomes a question mark, which as a glob matches it.
 */
#pragma once
#include "analysis/query/filter.h"
#include "base/buffer.h"

void filter_words_add(struct buffer *out, const char *word);
/* The options that choose records, which percentages are then of. */
void filter_words_of_records(const struct filter *filter, struct buffer *out);
/* Those that only hide functions and stacks. */
void filter_words_of_code(const struct filter *filter, struct buffer *out);
/* Both. */
void filter_words(const struct filter *filter, struct buffer *out);
