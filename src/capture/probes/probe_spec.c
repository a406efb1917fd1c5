#include "capture/probes/probe_spec.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"

#define BLANKS " \t"
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static void spec_deinit(struct probe_spec *spec) {
    vec_each (value, &spec->values)
        free(value->name);
    vec_free(&spec->values);
    free(spec->label);
    free(spec->provider);
    free(spec->pattern);
    free(spec->file);
}

void probe_spec_list_free(probe_spec_list *specs) {
    vec_each (spec, specs)
        spec_deinit(spec);
    vec_free(specs);
}

static struct error *parse_type(const char *text, struct value_spec *value) {
    static const char letters[] = VALUE_TYPE_LETTERS;
    value->has_type = true;
    if (!strcasecmp(text, "str") || !strcasecmp(text, "string")) {
        value->type = VALUE_STRING;
        value->size = 8;
        return NULL;
    }
    const char *letter = text[0] ? strchr(letters, tolower((unsigned char)text[0])) : NULL;
    uint64_t bits = 0;
    if (letter && text_to_u64(text + 1, &bits) &&
        (bits == 64 || bits == 32 || (*letter != 'f' && (bits == 16 || bits == 8)))) {
        value->type = (enum value_type)(letter - letters);
        value->size = (unsigned)bits / 8;
        return NULL;
    }
    return error_usage(
        "'%s' is not a type: use s8 to s64, u8 to u64, x8 to x64, f32, f64 or string", text);
}

/* The length of a leading "NAME=", or 0. C++ has names that look like one. */
static size_t name_length(const char *word) {
    size_t length = strspn(word, WORD_CHARACTERS);
    return length && word[length] == '=' && !text_starts_with(word, "operator=") ? length + 1 : 0;
}

static bool is_source(const char *text) {
    size_t length = strcspn(text, ":");
    if (length == strlen("retval") && !strncasecmp(text, "retval", length))
        return true;
    return length > 3 && !strncasecmp(text, "arg", 3) &&
           strspn(text + 3, "0123456789") == length - 3;
}

static bool is_value(const char *word) {
    return name_length(word) || is_source(word);
}

static struct error *parse_value(char *word, struct probe_spec *spec) {
    char *type = word + name_length(word);
    if (!is_source(type))
        return error_usage("'%s' is not a value: write [NAME=]argN[:TYPE] or [NAME=]retval[:TYPE]",
                           word);
    const char *source = strsep(&type, ":");
    struct value_spec value = {.type = VALUE_HEX, .size = 8};
    if (tolower((unsigned char)source[0]) == 'a') {
        unsigned long number = strtoul(source + 3, NULL, 10);
        if (!number || number > PROBE_VALUE_LIMIT)
            return error_usage("arguments count from arg1 to arg%d", PROBE_VALUE_LIMIT);
        value.argument = (unsigned)number;
    }
    if (type)
        TRY(parse_type(type, &value));
    if (spec->values.count == PROBE_VALUE_LIMIT)
        return error_usage("a probe can have at most %d values", PROBE_VALUE_LIMIT);

    if (source != word)
        value.name = xstrndup(word, strcspn(word, "="));
    else
        value.name = value.argument ? xasprintf("arg%u", value.argument) : xstrdup("retval");
    vec_push(&spec->values, value);
    vec_each (other, &spec->values)
        if (other->name != value.name && !strcmp(other->name, value.name))
            return error_usage("two values are named '%s'", value.name);
    return NULL;
}

/* Cuts the trailing values off `text`, which has no blanks at its ends. */
static struct error *parse_values(char *text, struct probe_spec *spec) {
    char *values = NULL;
    for (char *at = text + strlen(text); at > text; at--) {
        if (!isblank((unsigned char)at[-1]) || isblank((unsigned char)*at))
            continue;
        AUTO_FREE char *word = xstrndup(at, strcspn(at, BLANKS));
        if (!is_value(word))
            break;
        values = at;
    }
    if (values)
        values[-1] = '\0';
    for (char *word; (word = strsep(&values, BLANKS));)
        if (word[0])
            TRY(parse_value(word, spec));
    return NULL;
}

/* Cuts off %return or +OFFSET. */
static void parse_place(char *text, struct probe_spec *spec) {
    char *percent = strrchr(text, '%');
    char *plus = strrchr(text, '+');
    if (percent && !strcasecmp(percent, "%return")) {
        spec->kind = SPEC_RETURN;
        *percent = '\0';
    } else if (plus && text_to_u64(plus + 1, &spec->offset)) {
        spec->kind = SPEC_OFFSET;
        *plus = '\0';
    }
}

static struct error *check_values(const struct probe_spec *spec) {
    vec_each (value, &spec->values) {
        if (!value->argument && (spec->kind == SPEC_SDT || spec->kind == SPEC_OFFSET))
            return error_usage("there is no return value at this place");
        if (value->argument && (spec->kind == SPEC_RETURN || spec->offset))
            return error_usage("arguments can be read only at a function's entry");
        if (value->type == VALUE_REAL && spec->kind != SPEC_SDT)
            return error_usage("the kernel cannot read floating-point registers");
    }
    return NULL;
}

static struct error *parse_body(char *text, struct probe_spec *spec) {
    if (spec->kind == SPEC_TRACEPOINT) {
        spec->pattern = xstrdup(text);
        return NULL;
    }
    TRY(parse_values(text, spec));
    char *file = text;
    char *name = text_trim(strsep(&file, "@"));
    if (spec->kind == SPEC_SDT) {
        spec->provider = xstrdup(text_trim(strsep(&name, ":")));
        if (!name || !spec->provider[0])
            return error_usage("write an SDT probe as PROVIDER:GLOB[@FILE], such as '*:*'");
    } else {
        parse_place(name, spec);
    }
    if (file) {
        if (spec->kind == SPEC_FUNCTION && strchr(file, '%'))
            parse_place(file, spec);
        spec->file = xstrdup(text_trim(file));
        if (!spec->file[0])
            return error_usage("a file's path or name must follow the @");
    }
    spec->pattern = xstrdup(text_trim(name));
    return spec->pattern[0] ? check_values(spec) : error_usage("the name is missing");
}

static struct error *add_spec(enum spec_kind kind, const char *origin, const char *text,
                              probe_spec_list *specs) {
    if (strlen(text) > PROBE_SPEC_LIMIT)
        return error_usage("%sa probe is longer than %d bytes", origin, PROBE_SPEC_LIMIT);
    AUTO_FREE char *copy = xstrdup(text);
    char *body = text_trim(copy);
    struct probe_spec spec = {.kind = kind, .label = xasprintf("%s'%s'", origin, body)};
    struct error *error = error_wrap(parse_body(body, &spec), "%s", spec.label);
    if (error)
        spec_deinit(&spec);
    else
        vec_push(specs, spec);
    return error;
}

struct error *probe_spec_parse(enum spec_kind kind, const char *text, probe_spec_list *specs) {
    return add_spec(kind, "", text, specs);
}

/* A # inside a word is part of a name, as in {lambda()#1}. */
static void cut_comment(char *line) {
    for (char *at = line; (at = strchr(at, '#')); at++)
        if (at == line || isblank((unsigned char)at[-1])) {
            *at = '\0';
            return;
        }
}

/* Steps over a leading keyword, which may be spelled as the option is. */
static bool take_keyword(char **line, enum spec_kind *ret) {
    static const struct {
        const char *word;
        enum spec_kind kind;
    } keywords[] = {{"probe", SPEC_FUNCTION}, {"--probe", SPEC_FUNCTION}, {"sdt", SPEC_SDT},
                    {"--sdt", SPEC_SDT},      {"event", SPEC_TRACEPOINT}, {"-e", SPEC_TRACEPOINT}};
    size_t length = strcspn(*line, BLANKS "=");
    for (size_t i = 0; i < COUNT_OF(keywords) && (*line)[length]; i++)
        if (length == strlen(keywords[i].word) && !strncasecmp(*line, keywords[i].word, length)) {
            *line = text_trim(*line + length + 1);
            *ret = keywords[i].kind;
            return true;
        }
    return false;
}

static char *without_quotes(char *text) {
    size_t length = strlen(text);
    if (length < 2 || (text[0] != '\'' && text[0] != '"') || text[length - 1] != text[0])
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

/* A lone colon after the first word is a provider's. Those of C++ come in twos or in brackets. */
static enum spec_kind kind_of_bare(const char *text) {
    const char *end = text + strspn(text, WORD_CHARACTERS "*?-.");
    return end[0] == ':' && end[1] != ':' ? SPEC_SDT : SPEC_FUNCTION;
}

static struct error *add_line(const char *origin, char *line, probe_spec_list *specs) {
    cut_comment(line);
    line = text_trim(line);
    if (!line[0])
        return NULL;
    enum spec_kind kind;
    bool has_keyword = take_keyword(&line, &kind);
    line = without_quotes(line);
    return add_spec(has_keyword ? kind : kind_of_bare(line), origin, line, specs);
}

struct error *probe_spec_parse_file(const char *path, const char *text, size_t size,
                                    probe_spec_list *specs) {
    AUTO(text_list_free) owned_text_list lines = {0};
    if (!text_split_lines(text, size, &lines))
        return error_usage("%s is UTF-16 or not text: save it as UTF-8", path);
    size_t count_before = specs->count;
    for (size_t i = 0; i < lines.count; i++) {
        AUTO_FREE char *origin = xasprintf("%s:%zu: ", path, i + 1);
        TRY(add_line(origin, lines.at[i], specs));
    }
    return specs->count > count_before ? NULL : error_usage("%s names no probes", path);
}
