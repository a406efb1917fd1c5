/* What report, export, annotate and diff have in common: the inputs, seen through the filters. */
#pragma once
#include "cli/options/analysis_options.h"
#include "cli/options/filter_options.h"
#include "cli/runs.h"

struct selection_options {
    struct filter_options filter;
    struct view_options view;
    struct input_options input;
};

/* The option groups of a `struct selection_options` that lies at `base` in the arguments. */
#define SELECTION_AT(base, member) ((base) + offsetof(struct selection_options, member))
#define SELECTION_FILTERS(base)                                                                    \
    { "Filters", filter_option_specs, SELECTION_AT(base, filter) }
#define SELECTION_ANALYSIS(base)                                                                   \
    { "Analysis", analysis_option_specs, SELECTION_AT(base, view) }
#define SELECTION_INPUT(base)                                                                      \
    { "Input", input_option_specs, SELECTION_AT(base, input) }
#define SELECTION_GROUPS(base)                                                                     \
    SELECTION_FILTERS(base), SELECTION_ANALYSIS(base), SELECTION_INPUT(base)

struct selection {
    struct filter filter;
    struct view_options view;
    run_list runs;
    struct disassembler *disassembler; /* the one that `view` borrows */
};

/* Starts from all zeroes, and needs selection_close also on failure. */
MUST_CHECK struct error *selection_open(struct selection *selection,
                                        const struct selection_options *options,
                                        const text_list *operands, enum detail detail);
void selection_close(struct selection *selection);
