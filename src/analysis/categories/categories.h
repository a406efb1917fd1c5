/* The columns of a report by category, and the column of every stack. Runs that are shown side by
 * side share their columns.
 *
 * Columns are the fixed categories (a column's index is its `enum category`), those of the user's
 * rules, the libraries that were chosen or that own over 1 % of a run, and last of all Others. */
#pragma once
#include "analysis/categories/owners.h"

/* One run's share. */
struct run_categories {
    const struct owner *owners; /* by stack id; the run's */
    uint32_t *columns;          /* by stack id */
};

struct categories {
    text_list names; /* by column */
    uint32_t first_library;
    enum attribution attribution;
    VEC(struct run_categories) runs; /* in the order given */
    text_list unmatched;             /* --library patterns that fit no image */
    struct category_rules rules;
};

/* Follows the options' libraries, attribution and rule_files. Deinitialise also on failure. */
MUST_CHECK struct error *categories_init(struct categories *categories, struct run *const *runs,
                                         size_t run_count, const struct view_options *options);
void categories_deinit(struct categories *categories);
/* Warns of --library patterns that chose nothing. */
void categories_describe(const struct categories *categories, struct report *report);
/* The name of a library's own column if it has one, else that of `category`. */
const char *categories_library_column(const struct categories *categories, const char *library,
                                      enum category category);

static inline uint32_t categories_others(const struct categories *categories) {
    return (uint32_t)categories->names.count - 1;
}
