#include "analysis/categories/category_rules.h"

#include <ctype.h>

#include "base/file.h"
#include "base/text.h"
#include "model/code.h"

enum {
    FILE_LIMIT = 1 << 20,
    RULE_LIMIT = 10000,
    LIBC_NAME_LIMIT = 64,
};

static const char *const category_names[CATEGORY_FIRST_CUSTOM] = {
    "Binary",  "MPI", "OMP",    "TBB",    "Math",   "System",
    "Pthread", "IO",  "String", "Memory", "Others", "Start"};
static const char *const kind_names[RULE_KIND_COUNT] = {"library", "function", "libc"};

void category_rules_deinit(struct category_rules *rules) {
    for (size_t kind = 0; kind < RULE_KIND_COUNT; kind++)
        vec_free(&rules->by_kind[kind]);
    vec_free(&rules->custom_names);
    strtab_deinit(&rules->strings);
}

const char *category_name(const struct category_rules *rules, enum category category) {
    return category < CATEGORY_FIRST_CUSTOM
               ? category_names[category]
               : rules->custom_names.at[category - CATEGORY_FIRST_CUSTOM];
}

static struct error *find_or_add_category(struct category_rules *rules, const char *name,
                                          enum category *ret) {
    for (*ret = 0; *ret < CATEGORY_FIRST_CUSTOM + rules->custom_names.count; (*ret)++)
        if (!strcasecmp(name, category_name(rules, *ret)))
            return NULL;
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("_+/-", *at))
            return error_new("'%.40s' cannot name a category: use ASCII letters and digits", name);
    if (*ret == CATEGORY_LIMIT)
        return error_new("more than %d new categories", CATEGORY_LIMIT - CATEGORY_FIRST_CUSTOM);
    vec_push(&rules->custom_names, strtab_keep(&rules->strings, name));
    return NULL;
}

static uint64_t letters_in(const char *text, size_t length) {
    uint64_t letters = 0;
    for (size_t i = 0; i < length; i++)
        letters |= (uint64_t)!strchr("*?\\", text[i]) << (unsigned char)text[i] % 64;
    return letters;
}

/* All but what lies from its first set to its last. */
static uint64_t letters_needed(const char *pattern) {
    const char *rest = strrchr(pattern, ']');
    return letters_in(pattern, strcspn(pattern, "[")) |
           (rest ? letters_in(rest + 1, strlen(rest + 1)) : 0);
}

static struct error *parse_line(struct category_rules *rules, char *line) {
    AUTO(text_list_free) owned_text_list words = {0};
    line[strcspn(line, "#")] = '\0';
    text_split(line, " \t,;\"'", &words);
    if (!words.count)
        return NULL;
    size_t kind = 0;
    while (words.count > 2 && kind < RULE_KIND_COUNT &&
           strcasecmp(words.at[1], kind_names[kind]) != 0)
        kind++;
    if (words.count <= 2 || kind == RULE_KIND_COUNT)
        return error_new("'%.60s' is not a rule such as 'Math library libfoo*' or "
                         "'IO function save_*'; a comment starts with #",
                         text_trim(line));
    enum category category;
    TRY(find_or_add_category(rules, words.at[0], &category));
    if (rules->count + words.count > RULE_LIMIT)
        return error_new("more than %d patterns in all; use wildcards", RULE_LIMIT);
    for (size_t i = 2; i < words.count; i++)
        vec_push(&rules->by_kind[kind],
                 (struct category_rule){.pattern = strtab_keep(&rules->strings, words.at[i]),
                                        .letters = letters_needed(words.at[i]),
                                        .order = rules->count++,
                                        .category = category});
    return NULL;
}

struct error *category_rules_parse(struct category_rules *rules, const char *text, size_t size) {
    AUTO(text_list_free) owned_text_list lines = {0};
    if (!text_split_lines(text, size, &lines))
        return error_new("it is not UTF-8 text; if it is UTF-16, save it as UTF-8");
    for (size_t i = 0; i < lines.count; i++)
        TRY(error_wrap(parse_line(rules, lines.at[i]), "line %zu", i + 1));
    return NULL;
}

struct error *category_rules_load(struct category_rules *rules, const text_list *paths) {
    vec_each (path, paths) {
        AUTO(buffer_deinit) struct buffer text = {0};
        TRY(file_read(*path, FILE_LIMIT, &text));
        TRY(error_wrap(category_rules_parse(rules, buffer_string(&text), text.count), "%s", *path));
    }
    for (const char *const *line = category_table; *line; line++)
        TRY(category_rules_parse(rules, *line, strlen(*line)));
    return NULL;
}

const struct category_rule *category_rule_first(const struct category_rule *a,
                                                const struct category_rule *b) {
    return !b || (a && a->order < b->order) ? a : b;
}

static const struct category_rule *find_name(const struct category_rules *rules,
                                             enum rule_kind kind, const char *name) {
    uint64_t lacking = ~letters_in(name, strlen(name));
    vec_each (rule, &rules->by_kind[kind])
        if (!(rule->letters & lacking) && text_matches(rule->pattern, name))
            return rule;
    return NULL;
}

const struct category_rule *category_rules_find_function(const struct category_rules *rules,
                                                         const char *name) {
    return find_name(rules, RULE_FUNCTION, name);
}

const char *libc_bare_name(const char *name) {
    static const char *const prefixes[] = {"GI_", "libc_", "isoc99_", "isoc23_", "ieee754_"};
    while (*name == '_') {
        name += strspn(name, "_");
        for (size_t i = 0; i < COUNT_OF(prefixes); i++)
            if (text_starts_with(name, prefixes[i]))
                name += strlen(prefixes[i]);
    }
    return name;
}

/* A reserved name may be a variant of a public one, with suffixes: __memmove_avx_unaligned_erms,
 * __printf_chk, __read_nocancel. Any other name must fit as it is, so read_input is not read. */
const struct category_rule *category_rules_find_libc(const struct category_rules *rules,
                                                     const char *name) {
    const struct category_rule *rule = find_name(rules, RULE_LIBC, name);
    if (rule || *name != '_' || strlen(name) > LIBC_NAME_LIMIT)
        return rule;
    AUTO_FREE char *stem = xstrdup(libc_bare_name(name));
    for (char *suffix;
         !(rule = find_name(rules, RULE_LIBC, stem)) && (suffix = strrchr(stem, '_'));)
        *suffix = '\0';
    return rule;
}

bool library_matches(const char *pattern, const char *path) {
    if (strchr(pattern, '/'))
        return text_matches(pattern, path);
    AUTO_FREE char *short_name = library_short_name(path);
    if (text_matches(pattern, text_base_name(path)) || text_matches(pattern, short_name))
        return true;
    AUTO_FREE char *with_suffix = xasprintf("%s.so", pattern);
    return !strcmp(with_suffix, short_name);
}

const struct category_rule *category_rules_find_library(const struct category_rules *rules,
                                                        const char *path) {
    vec_each (rule, &rules->by_kind[RULE_LIBRARY])
        if (library_matches(rule->pattern, path))
            return rule;
    return NULL;
}
