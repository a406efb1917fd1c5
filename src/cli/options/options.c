#include "cli/options/options.h"

#include <getopt.h>

#include "base/text.h"

enum {
    FIRST_LONG_CODE = 256,
    HELP_CODE = FIRST_LONG_CODE - 1,
};

struct bound_option {
    const struct option_spec *spec;
    void *member;
};

typedef VEC(struct bound_option) bound_list;

static void bind_all(const struct option_group *groups, void *arguments, bound_list *ret) {
    for (const struct option_group *group = groups; group && group->specs; group++)
        for (const struct option_spec *spec = group->specs; spec->name; spec++)
            vec_push(ret,
                     (struct bound_option){spec, (char *)arguments + group->offset + spec->offset});
}

static struct error *choose(const struct option_spec *spec, const char *text, unsigned *ret) {
    AUTO(text_list_free) owned_text_list words = {0};
    text_split(spec->argument, "|", &words);
    for (*ret = 0; *ret < words.count; ++*ret)
        if (!strcasecmp(words.at[*ret], text))
            return NULL;
    return error_usage("--%s takes %s, not '%s'", spec->name, spec->argument, text);
}

static struct error *store(const struct bound_option *option, const char *text) {
    struct optional_uint *whole = option->member;
    struct optional_real *real = option->member;
    switch (option->spec->type) {
    case OPTION_FLAG:
        *(bool *)option->member = true;
        return NULL;
    case OPTION_TEXT:
        *(const char **)option->member = text;
        return NULL;
    case OPTION_LIST:
        vec_push((text_list *)option->member, text);
        return NULL;
    case OPTION_UINT:
        whole->given = text_to_u64(text, &whole->value);
        return whole->given
                   ? NULL
                   : error_usage("--%s takes a whole number, not '%s'", option->spec->name, text);
    case OPTION_REAL:
        real->given = text_to_double(text, &real->value) && real->value >= 0;
        return real->given ? NULL
                           : error_usage("--%s takes a number such as 2 or 0.5, not '%s'",
                                         option->spec->name, text);
    case OPTION_CHOICE:
        break;
    }
    return choose(option->spec, text, option->member);
}

static const struct bound_option *find_code(const bound_list *options, int code) {
    if (code >= FIRST_LONG_CODE)
        return &options->at[code - FIRST_LONG_CODE];
    vec_each (option, options)
        if (code && option->spec->letter == code)
            return option;
    return NULL;
}

static struct error *unknown_option(const bound_list *options, const char *word) {
    const struct bound_option *known = find_code(options, optopt);
    if (known)
        return error_usage("--%s %s", known->spec->name,
                           known->spec->argument ? "needs a value" : "takes no value");
    if (optopt && optopt != HELP_CODE)
        return error_usage("the option -%c is not supported", optopt);
    AUTO_FREE char *name = xstrndup(word, strcspn(word, "="));
    vec_each (option, options)
        if (text_distance(name + strspn(name, "-"), option->spec->name) <= 2)
            return error_usage("the option %s is not supported; did you mean --%s?", name,
                               option->spec->name);
    return error_usage("the option %s is not supported", name);
}

struct error *options_parse(const struct option_group *groups, bool stop_at_operand, int argc,
                            char **argv, void *arguments, struct parsed_options *ret) {
    AUTO(vec_free) bound_list options = {0};
    AUTO(vec_free) VEC(struct option) longs = {0};
    AUTO(buffer_deinit) struct buffer letters = {0};
    bind_all(groups, arguments, &options);
    buffer_text(&letters, stop_at_operand ? "+h" : "h");
    vec_each (option, &options) {
        const struct option_spec *spec = option->spec;
        int code = FIRST_LONG_CODE + (int)longs.count;
        vec_push(&longs, (struct option){spec->name, spec->argument != NULL, NULL, code});
        if (spec->letter)
            buffer_printf(&letters, "%c%s", spec->letter, spec->argument ? ":" : "");
    }
    vec_push(&longs, (struct option){"help", no_argument, NULL, HELP_CODE});
    vec_push(&longs, (struct option){0});

    optind = opterr = 0;
    for (int code;
         (code = getopt_long(argc, argv, buffer_string(&letters), longs.at, NULL)) >= 0;) {
        const struct bound_option *option = find_code(&options, code);
        if (option)
            TRY(store(option, optarg));
        else if (code == '?')
            return unknown_option(&options, argv[optind - 1]);
        else
            ret->wants_help = true;
    }
    for (int i = optind; i <= argc; i++)
        vec_push(&ret->operands, argv[i]);
    ret->operands.count--;
    return NULL;
}

void options_release(const struct option_group *groups, void *arguments,
                     struct parsed_options *parsed) {
    AUTO(vec_free) bound_list options = {0};
    bind_all(groups, arguments, &options);
    vec_each (option, &options)
        if (option->spec->type == OPTION_LIST)
            vec_free(option->member);
    vec_free(&parsed->operands);
}
