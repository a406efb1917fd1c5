/* The rules that give a library or a function its category. A rule is a line
 *
 *     CATEGORY library|function|libc PATTERN...
 *
 * and the first pattern that fits wins. The user's files come before the built-in table, which has
 * the same syntax. docs/parallel.md is the manual. */
#pragma once
#include "base/error.h"
#include "base/strtab.h"

enum category {
    /* Columns that every report has, in their order. */
    CATEGORY_BINARY,
    CATEGORY_MPI,
    CATEGORY_OMP,
    CATEGORY_TBB,
    CATEGORY_MATH,
    CATEGORY_SYSTEM,
    CATEGORY_PTHREAD,
    CATEGORY_IO,
    CATEGORY_STRING,
    CATEGORY_MEMORY,
    CATEGORY_FIXED_COUNT,

    CATEGORY_OTHERS = CATEGORY_FIXED_COUNT, /* ordinary code, which goes by its image */
    CATEGORY_START,        /* System code that says nothing about what it calls: start_thread */
    CATEGORY_FIRST_CUSTOM, /* those that rule files name */
    CATEGORY_LIMIT = CATEGORY_FIRST_CUSTOM + 64,
};

enum rule_kind {
    RULE_LIBRARY,
    RULE_FUNCTION,
    RULE_LIBC, /* a function, but only in an image that holds the C library, and by any alias */
    RULE_KIND_COUNT,
};

struct category_rule {
    const char *pattern;
    uint64_t letters; /* a bit for each that a name must have, which rules most out at once */
    uint32_t order;   /* the lower wins */
    enum category category;
};

/* All zeroes is empty. */
struct category_rules {
    VEC(struct category_rule) by_kind[RULE_KIND_COUNT];
    uint32_t count;
    text_list custom_names;
    struct strtab strings;
};

/* The built-in rules, one a line, ending in NULL. */
extern const char *const category_table[];

void category_rules_deinit(struct category_rules *rules);
/* Appends the rules of `text`. An error names the line. */
MUST_CHECK struct error *category_rules_parse(struct category_rules *rules, const char *text,
                                              size_t size);
/* Appends the rules of each file, then the built-in ones. */
MUST_CHECK struct error *category_rules_load(struct category_rules *rules, const text_list *paths);
const char *category_name(const struct category_rules *rules, enum category category);

/* Each gives the first rule that fits, or NULL. */
const struct category_rule *category_rules_find_library(const struct category_rules *rules,
                                                        const char *path);
const struct category_rule *category_rules_find_function(const struct category_rules *rules,
                                                         const char *name);
const struct category_rule *category_rules_find_libc(const struct category_rules *rules,
                                                     const char *name);
/* Whichever comes first. Either may be NULL. */
const struct category_rule *category_rule_first(const struct category_rule *a,
                                                const struct category_rule *b);

/* What follows the prefixes of glibc's internal aliases: "read" for __GI___libc_read. */
const char *libc_bare_name(const char *name);
/* A pattern with a slash is for the path; any other is for the file's name or its short name. */
bool library_matches(const char *pattern, const char *path);

/* Whether time in this category is the cost of running in parallel rather than work. */
static inline bool category_is_runtime(uint32_t category) {
    return category == CATEGORY_MPI || category == CATEGORY_OMP || category == CATEGORY_TBB ||
           category == CATEGORY_PTHREAD;
}
