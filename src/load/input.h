/* What the commands read. The content of an input decides its kind, never its name. */
#pragma once
#include "base/progress.h"
#include "model/detail.h"
#include "model/source.h"
#include "store/rank_survey.h"

struct input_options {
    const char *symfs;
    enum detail detail;        /* set by the command */
    bool keeps_times;          /* of all samples, whatever the detail */
    progress_fn progress;      /* may be NULL */
    struct folder_share share; /* of a folder of ranks */
};

/* `path` is a file, a folder of rank files, "-" for stdin, or NULL for the latest recording.
 * The symbols of the source have their shown names. */
MUST_CHECK struct error *input_open(const char *path, const struct input_options *options,
                                    struct source **ret);

/* If the input is a folder of ranks, appends the paths of its run's files, and warns in `troubles`
 * of those left out. */
MUST_CHECK struct error *input_list_ranks(const char *path, const struct input_options *options,
                                          struct dict *troubles, owned_text_list *ret);

/* Gives their shown names to the symbols from `first` on. */
void input_demangle(struct dict *dict, symbol_id first);
