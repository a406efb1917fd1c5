/* What to measure and for how long, as the user said it. */
#pragma once
#include "base/optional.h"
#include "capture/target/target.h"

struct target_options {
    text_list pids;
    bool names_threads; /* `pids` are single threads */
    const char *cgroup;
    bool machine;
    struct optional_real duration_s;
    bool uses_stdin, uses_stdout, runs_again; /* see target_spec */
};

/* `command` is the operands, which may be none. Call target_spec_deinit afterwards, also on
 * failure. */
MUST_CHECK struct error *target_options_resolve(const struct target_options *options,
                                                const text_list *command, struct target_spec *ret);
/* The command line, or "process 12", "cgroup DIR" or "whole machine"; to be freed. */
char *target_describe(const struct target_spec *spec);
