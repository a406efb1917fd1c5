/* What the commands read. The content of an input decides its kind, never its name. */
#pragma once
#include "analysis/run.h"
#include "cli/options.h"
#include "model/detail.h"

struct input_options {
    const char *symfs;
    enum detail detail; /* set by the command */
};

extern const struct option_spec input_option_specs[];

typedef VEC(struct run *) run_list;

/* `path` is a file, a folder of rank files, "-" for stdin, or NULL for the latest recording.
 * The symbols of the source have their shown names. */
MUST_CHECK struct error *input_open(const char *path, const struct input_options *options,
                                    struct source **ret);

/* Gives their shown names to the symbols from `first` on. */
void input_demangle(struct dict *dict, symbol_id first);

/* One run for each operand, or for the latest recording if there is none. Appends to `ret`, which
 * is to be freed also on failure. `filter` is borrowed by the runs. */
MUST_CHECK struct error *input_open_runs(const text_list *operands,
                                         const struct input_options *options,
                                         const struct filter *filter, run_list *ret);
/* Suits AUTO(run_list_free). */
void run_list_free(run_list *runs);
