/* Has `analysis` answer a question, and puts the result in a pane. */
#pragma once
#include "tui/pane.h"
#include "tui/question.h"

struct answerer {
    struct run *const *runs; /* borrowed; each is left with a filter that this owns */
    size_t run_count;
    struct view_options options;
    text_list source_dirs;
    /* By run: the filter that it has, and that as words. Its sums hold while they stay the same. */
    VEC(struct applied_filter {
        struct filter *filter;
        char *words;
    }) applied;
    /* The latest summary, which is the one view that reads every sample again, and what it answers.
     */
    struct report *summary;
    char *summary_key;
};

void answerer_deinit(struct answerer *answerer);

/* Gives the question's filter to the runs that it is about. */
MUST_CHECK struct error *answerer_apply(struct answerer *answerer, const struct question *question);
/* The cursor starts on `function` if it can, which may be NULL. */
MUST_CHECK struct error *answer(struct answerer *answerer, const struct question *question,
                                const char *function, size_t width, struct pane **ret);
