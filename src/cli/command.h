/* The file cmd_NAME.c defines `const struct command cmd_NAME`, and the build lists them. */
#pragma once
#include "cli/options/options.h"

enum {
    EXIT_USAGE = 2,
};

/* The sections of `sonde --help`. */
enum command_family {
    FAMILY_MEASURE,
    FAMILY_READ,
    FAMILY_MACHINE,
    FAMILY_OPROFILE, /* these also answer to a link of their own name */
    FAMILY_COUNT,
};

struct invocation {
    void *arguments; /* `arguments_size` bytes, filled through `options` */
    text_list operands;
    char *const *words; /* all that follows the command's name, ending in NULL */
    int exit_status;    /* for the command to set when it has one to pass on */
};

struct command {
    const char *name;
    enum command_family family;
    const char *summary;     /* one line */
    const char *operands;    /* as the usage line shows them; NULL if it takes none */
    const char *description; /* paragraphs, separated by blank lines; may be NULL */
    const char *examples;    /* one command line on each line; may be NULL */
    const struct option_group *options;
    size_t arguments_size;
    bool runs_command; /* its operands are a command line */
    struct error *(*run)(struct invocation *invocation);
};

/* By name, ending in NULL. */
extern const struct command *const command_list[];
