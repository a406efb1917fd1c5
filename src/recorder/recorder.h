/* One recording, from the command line's wishes to a finished file: what `record` and `operf` do.
 */
#pragma once
#include "recorder/session.h"
#include "recorder/target_options.h"

struct recorder_options {
    struct target_options target;
    struct session_options session;
    struct agent_options agents;
    const char *label;
    const char *output; /* NULL for the default. Under a launcher, a folder */
    bool no_lines;
    uint32_t origin_flags;
    bool is_session;       /* `output` is operf's: one file, whose predecessor the caller sees to */
    const char *next_step; /* what to type next; NULL for `sonde report` */
};

/* `*exit_status` is the command's, if there is one. Once the command has started, a failure of the
 * recording is reported here and leaves the command to finish. */
MUST_CHECK struct error *recorder_run(const struct recorder_options *options,
                                      const text_list *command, const struct console *console,
                                      int *exit_status);
