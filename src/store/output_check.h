/* Refuses an output that would take the place of something that the user still needs. A `path` of
 * NULL or "-", a pipe and a device replace nothing, and pass every check. */
#pragma once
#include "base/error.h"
#include "base/vec.h"

/* A rank's file is replaced only by a later run of its job. */
MUST_CHECK struct error *output_check_rank_file(const char *path);
/* `input` is as input_open takes it. Of a folder, every recording is an input. */
MUST_CHECK struct error *output_check_input(const char *path, const char *input);
/* Whether `command` names the file or has it as its standard input. Earlier counts are no input, as
 * in `stat -o test -- make test`. */
bool output_may_be_input(const char *path, const text_list *command);
/* Whether `command` may want the file that is at `path`, which must then stay until it ends. */
bool output_may_be_wanted(const char *path, const text_list *command);
