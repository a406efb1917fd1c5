#include "capture/probes/probe_names.h"

#include "base/text.h"
#include "object/demangle.h"

bool probe_names_is_cold(const char *symbol) {
    return text_ends_with(symbol, ".cold") || strstr(symbol, ".cold.") ||
           strstr(symbol, ".__part.");
}

/* Where the compiler's suffixes start; the end if there are none. Other dots belong to the name,
 * as in Go's main.main. */
static const char *suffix_of(const char *symbol) {
    static const char *const suffixes[] = {".isra",  ".constprop",   ".part.",   ".lto_priv.",
                                           ".llvm.", ".specialized", ".__uniq.", ".localalias"};
    const char *dot = strchrnul(symbol, '.');
    for (; *dot; dot = strchrnul(dot + 1, '.'))
        for (size_t i = 0; i < COUNT_OF(suffixes); i++)
            if (text_starts_with(dot, suffixes[i]))
                return dot;
    return dot;
}

static void add(struct probe_names *names, struct functions *functions,
                const struct function *symbol, enum function_form form) {
    if (!symbol->name || probe_names_is_cold(symbol->name))
        return;
    const char *suffix = suffix_of(symbol->name);
    if (strstr(suffix, ".part."))
        form = FORM_PART;
    else if (strstr(suffix, ".isra") || strstr(suffix, ".constprop") || strstr(suffix, ".special"))
        form = FORM_CLONE;

    struct named_function function = {symbol->start, symbol->size, form, symbol->name};
    struct function range;
    if (!symbol->size && functions_find(functions, symbol->start, &range) &&
        range.start == symbol->start)
        function.size = range.size;

    AUTO_FREE char *stem = xstrndup(symbol->name, (size_t)(suffix - symbol->name));
    AUTO_FREE char *full = demangle(stem);
    AUTO_FREE char *bare = full ? demangle_bare(stem) : NULL;
    function.full = strtab_keep(&names->strings, full ? full : stem);
    function.span = function.bare = bare ? strtab_keep(&names->strings, bare) : function.full;
    if (form == FORM_PART) {
        AUTO_FREE char *span = xasprintf("%s%s", function.bare, suffix);
        function.span = strtab_keep(&names->strings, span);
    }
    vec_push(&names->functions, function);
}

void probe_names_init(struct probe_names *names, struct functions *functions) {
    *names = (struct probe_names){0};
    vec_each (implementation, functions_implementations(functions))
        add(names, functions, implementation, FORM_IFUNC);
    const function_list *symbols = functions_symbols(functions);
    vec_each (symbol, symbols)
        if (!symbol->is_ifunc)
            add(names, functions, symbol, FORM_PLAIN);
}

void probe_names_deinit(struct probe_names *names) {
    vec_free(&names->functions);
    strtab_deinit(&names->strings);
}

/* Whether `name` is `plain` once all that it has in <> or [] is left out. */
static bool equals_undecorated(const char *name, const char *plain) {
    for (unsigned depth = 0; *name; name++) {
        if (*name == '<' || *name == '[')
            depth++;
        else if (depth)
            depth -= *name == '>' || *name == ']';
        else if (*name != *plain++)
            return false;
    }
    return !*plain;
}

/* People and demanglers put spaces in different places, so they are left out. Among parameters, a
 * star after a type is a pointer: f(char*) must not take f(char, int). */
static char *normalized(const char *text, bool is_pattern) {
    struct buffer out = {0};
    int depth = 0;
    for (; *text; text++) {
        depth += (*text == '(') - (*text == ')');
        bool is_pointer = *text == '*' && depth > 0 && !strchr("(,", *vec_last(&out));
        if (is_pattern && is_pointer)
            buffer_char(&out, '\\');
        if (*text != ' ')
            buffer_char(&out, *text);
    }
    return buffer_string(&out);
}

static bool matches_signature(const char *pattern, const char *full) {
    AUTO_FREE char *glob = normalized(pattern, true);
    AUTO_FREE char *name = normalized(full, false);
    return !strcmp(pattern, full) || text_matches(glob, name);
}

bool probe_names_match(const struct named_function *function, const char *pattern) {
    if (text_matches(pattern, function->bare))
        return true;
    if (strcmp(function->symbol, function->bare) == 0)
        return false;
    if (strchr(pattern, '('))
        return matches_signature(pattern, function->full);
    /* A glob is held against a mangled name only if it looks like one: *d* is in most. */
    return (pattern[0] == '_' && text_matches(pattern, function->symbol)) ||
           !strcmp(pattern, function->symbol) || !strcmp(pattern, function->span) ||
           (!strstr(function->bare, "operator") && equals_undecorated(function->bare, pattern));
}
