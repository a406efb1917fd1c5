/* Annotated code in the layouts of OProfile's opannotate. Each line starts with a count and a
 * percentage for each column and a colon, and all that is added besides is a C comment. */
#pragma once
#include "analysis/code/annotation.h"
#include "oprofile/op_profile.h"

struct opannotate {
    struct annotation *annotation;    /* its columns are those of `profile`, in their order */
    const struct op_profile *profile; /* for the header */
    const char *command_line;
    bool raw_names;
    double threshold;
};

/* The comment that says how the profile was made. */
void opannotate_header(const struct opannotate *page, struct buffer *out);
/* A file's totals, and then all of its text, or its sampled lines if the text is missing. */
void opannotate_file(const struct opannotate *page, const struct annotated_file *file,
                     struct buffer *out);
/* A function's instructions, with its source lines among them if the annotation has source. */
void opannotate_function(const struct opannotate *page, const struct annotated_function *function,
                         struct buffer *out);
