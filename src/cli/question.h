/* What report, export, annotate and diff have in common: the inputs, seen through the filters. */
#pragma once
#include "cli/options/analysis_options.h"
#include "cli/options/filter_options.h"
#include "cli/runs.h"

struct question_options {
    struct filter_options filter;
    struct view_options view;
    struct input_options input;
};

/* The option groups of a `struct question_options` that lies at `base` in the arguments. */
#define QUESTION_AT(base, member) ((base) + offsetof(struct question_options, member))
#define QUESTION_FILTERS(base)                                                                     \
    { "Filters", filter_option_specs, QUESTION_AT(base, filter) }
#define QUESTION_ANALYSIS(base)                                                                    \
    { "Analysis", analysis_option_specs, QUESTION_AT(base, view) }
#define QUESTION_INPUT(base)                                                                       \
    { "Input", input_option_specs, QUESTION_AT(base, input) }
#define QUESTION_GROUPS(base) QUESTION_FILTERS(base), QUESTION_ANALYSIS(base), QUESTION_INPUT(base)

struct question {
    struct filter filter;
    struct view_options view;
    run_list runs;
    struct disassembler *disassembler; /* the one that `view` borrows */
};

/* Starts from all zeroes, and needs question_close also on failure. */
MUST_CHECK struct error *question_open(struct question *question,
                                       const struct question_options *options,
                                       const text_list *operands, enum detail detail);
void question_close(struct question *question);
