/* The samples of one function or several, by source file and line. It needs no disassembler. */
#pragma once
#include "analysis/code/code_profile.h"
#include "analysis/code/source_files.h"

struct annotated_line {
    uint32_t number;
    struct tally *self;  /* in the line's own code */
    struct tally *total; /* with the code that was inlined at it */
};

struct annotated_file {
    file_id file;
    struct tally *self;
    /* By number, with gaps: the functions' own lines, the sampled lines of inlined code, and a few
     * around both. source_text_line gives their text. */
    VEC(struct annotated_line) lines;
};

struct annotated_source {
    VEC(struct annotated_file) files; /* the first function's own file, then the heaviest */
    struct tally *lineless;           /* samples with no line */
};

/* Takes `count` functions of `code`, after code_profile_fetch. With `no_inlines`, inlined code
 * counts at the line of its outermost call. The tallies belong to `code`. */
void annotated_source_init(struct annotated_source *source, struct code_profile *code,
                           const struct hot_function *functions, size_t count, bool no_inlines);
void annotated_source_deinit(struct annotated_source *source);

/* The line in the function itself: that of the outermost call if `location` is in inlined code. */
const struct location_key *location_outermost(const struct dict *dict, location_id location);
/* The line of a function's first instruction, or else of its first sample. Its file may be 0. */
const struct location_key *location_of_entry(const struct code_profile *code,
                                             const struct hot_function *function);
