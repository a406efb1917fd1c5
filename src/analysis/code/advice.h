/* A diagnosis in words: what is wrong with a loop and what to do, in the terms of its own language
 * and compiler. No flag is named that the build is known to have. */
#pragma once
#include "analysis/code/diagnosis.h"

struct advice {
    const struct code_profile *code;
    const struct hot_function *function;
    const struct diagnoses *diagnoses;
    const struct diagnosis *diagnosis; /* which has an issue */
};

/* These append one or two sentences on the first issue. */
void advice_write_message(const struct advice *advice, struct buffer *out);
void advice_write_evidence(const struct advice *advice, struct buffer *out);

/* For sorting: the largest gain first. */
int advice_compare(const void *left, const void *right);

/* The sentence that says how to mend a whole build, of ISSUE_UNOPTIMISED or ISSUE_NARROW. */
void advice_write_rebuild(const struct build *build, enum issue issue, struct buffer *out);
