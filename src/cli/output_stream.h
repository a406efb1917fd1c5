/* Where a command's -o sends what would otherwise go to the terminal. With a `path` of NULL or "-",
 * the functions leave `*stream` as it is. What is at `path` stays until the output is published. */
#pragma once
#include <stdio.h>

#include "store/output_file.h"

struct output_stream {
    const char *path; /* borrowed */
    FILE *stream;     /* NULL unless `path` names a file */
    struct output_file file;
};

MUST_CHECK struct error *output_stream_open(struct output_stream *output, const char *path,
                                            FILE **stream);
/* For output that is read while it grows. A failure is left for output_stream_close to report. */
void output_stream_publish(struct output_stream *output);
/* Publishes the output unless making it gave an `error`, and returns the first error. */
MUST_CHECK struct error *output_stream_close(struct output_stream *output, struct error *error);
