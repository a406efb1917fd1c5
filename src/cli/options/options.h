/* Options as tables, which drive the parser, --help, the manual page and the completions. */
#pragma once
#include <stddef.h>

#include "base/error.h"
#include "base/optional.h"
#include "base/vec.h"

/* Each names the type of the member that receives the value. Members start as zero. */
enum option_type {
    OPTION_FLAG, /* bool */
    OPTION_TEXT, /* const char * */
    OPTION_LIST, /* text_list, one entry each time the option is given; freed by the parser */
    OPTION_UINT, /* struct optional_uint */
    OPTION_REAL, /* struct optional_real; never negative */
    /* unsigned: the index of the word in `argument`, which reads "first|second|third" */
    OPTION_CHOICE,
};

struct option_spec {
    const char *name; /* without the dashes; NULL ends a table */
    char letter;      /* or 0 */
    enum option_type type;
    size_t offset;        /* of the member */
    const char *argument; /* its name in the help; NULL for a flag */
    const char *help;
};

/* A table, and where its struct lies within a command's arguments. */
struct option_group {
    const char *title;
    const struct option_spec *specs; /* NULL ends a list of groups */
    size_t offset;
};

struct parsed_options {
    text_list operands; /* followed by a NULL that `count` leaves out, so that it suits execvp */
    bool wants_help;
};

/* Fills `arguments` from argv[1] on. With `stop_at_operand`, all from the first operand on is
 * left alone, as a command to run must be. Call options_release afterwards, also on failure. */
MUST_CHECK struct error *options_parse(const struct option_group *groups, bool stop_at_operand,
                                       int argc, char **argv, void *arguments,
                                       struct parsed_options *ret);
void options_release(const struct option_group *groups, void *arguments,
                     struct parsed_options *parsed);
