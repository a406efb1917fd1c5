/* A command's operands as labelled runs. */
#pragma once
#include "analysis/query/run.h"
#include "cli/options/options.h"
#include "load/input.h"

/* For a struct input_options. */
extern const struct option_spec input_option_specs[];

typedef VEC(struct run *) run_list;

/* An input with the events and stacks that are worked out when it is read. */
MUST_CHECK struct error *runs_open_source(const char *path, const struct input_options *options,
                                          const struct filter *filter, struct source **ret);
/* One run for each operand, or for the latest recording if there is none. Appends to `ret`, which
 * is to be freed also on failure. `filter` is borrowed by the runs. */
MUST_CHECK struct error *runs_open(const text_list *operands, const struct input_options *options,
                                   const struct filter *filter, run_list *ret);
/* Suits AUTO(run_list_free). */
void run_list_free(run_list *runs);
