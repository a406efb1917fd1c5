/* What one screen of the browser shows. It is no more than a command line could ask for. */
#pragma once
#include "analysis/query/options.h"

/* Beside the views of `sonde report`. */
#define VIEW_FLAME "flame"
#define VIEW_SOURCE "source"

#define ALL_RUNS SIZE_MAX

struct question {
    const char *view; /* static */
    size_t run;       /* or, in a view of report, ALL_RUNS side by side */
    struct filter filter;
    char *function, *image; /* the pattern that this view alone is about; may be NULL */
    bool inclusive, bottom_up;
};

struct question question_copy(const struct question *question);
void question_deinit(struct question *question);

static inline bool question_is(const struct question *question, const char *view) {
    return !strcmp(question->view, view);
}

/* The filter with the view's function and image in it. It needs filter_deinit. */
struct filter question_filter(const struct question *question);
struct view_options question_options(const struct question *question, struct view_options usual);

/* A pattern for just this name, to be freed. */
char *question_pattern(const char *name);
/* "sonde report ...", or the export or annotate command that shows the same. `inputs` has the words
 * that name each run; `source_dirs` is for annotate. */
void question_add_command(struct buffer *out, const struct question *question,
                          const struct view_options *usual, const text_list *inputs,
                          const text_list *source_dirs);
