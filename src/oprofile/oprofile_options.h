/* What OProfile's commands share: the session folder, and profile specifications such as
 * `image:*libc* event:LLC_MISSES session:previous`. */
#pragma once
#include "base/console.h"
#include "model/detail.h"
#include "oprofile/op_profile.h"

/* The options that opreport and opannotate both take. */
struct oprofile_options {
    bool only_applications;
    const char *threshold, *session_dir;
    text_list merge, included, excluded;
    unsigned demangling;
};

#define OPROFILE_MERGES "lib,cpu,tid,tgid,unitmask,all"

MUST_CHECK struct error *oprofile_narrow(const struct oprofile_options *options,
                                         struct op_choice *choice);
MUST_CHECK struct error *oprofile_threshold(const struct oprofile_options *options, double *ret);
/* Appends the place in `names`, a comma-separated list, of each word of the lists. */
MUST_CHECK struct error *oprofile_find_words(const text_list *lists, const char *option,
                                             const char *names, u32_list *ret);

/* DIR/samples/NAME.sonde, to be freed. A NULL `session_dir` is ./oprofile_data. */
char *oprofile_session_path(const char *session_dir, const char *name);

/* All zeroes is the current session, whole. */
struct oprofile_input {
    struct op_choice choice;
    const char *session, *archive;
    char *path;
    struct run *run;
};

void oprofile_input_deinit(struct oprofile_input *input);
/* Takes one word of a specification, which it borrows. */
MUST_CHECK struct error *oprofile_input_specify(struct oprofile_input *input, const char *word);
/* Sets `path` and `run`, and passes on the recording's warnings. */
MUST_CHECK struct error *oprofile_input_open(struct oprofile_input *input, const char *session_dir,
                                             enum detail detail, const struct console *console);
