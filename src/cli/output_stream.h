/* Where a command's -o sends what would otherwise go to the terminal. With a `path` of NULL or "-",
 * the functions leave `*stream` as it is. What is at `path` stays until the output is published. */
#pragma once
#include <stdio.h>

#include "base/vec.h"
#include "store/output_file.h"

struct output_stream {
    const char *path; /* borrowed */
    FILE *stream;     /* NULL unless `path` names a file */
    struct output_file file;
    bool replaces_input; /* a command's, which stays until the close, and then as PATH.old */
};

MUST_CHECK struct error *output_stream_open(struct output_stream *output, const char *path,
                                            FILE **stream);
/* The same, for output that is made while `command` runs. */
MUST_CHECK struct error *output_stream_open_beside(struct output_stream *output, const char *path,
                                                   const text_list *command, FILE **stream);
/* For output that is read while it grows. A failure is left for output_stream_close to report. */
void output_stream_publish(struct output_stream *output);
/* Publishes the output unless making it gave an `error`, and returns the first error. */
MUST_CHECK struct error *output_stream_close(struct output_stream *output, struct error *error);
