/* Where a command's -o sends what would otherwise go to the terminal. With a `path` of NULL or "-",
 * the functions leave the stream as it is. */
#pragma once
#include <stdio.h>

#include "base/error.h"

MUST_CHECK struct error *output_stream_open(const char *path, FILE **stream);
/* The same, and tells whether `path` is a file of its own, not a device or a pipe. */
MUST_CHECK struct error *output_stream_create(const char *path, bool *is_regular, FILE **stream);
MUST_CHECK struct error *output_stream_close(const char *path, FILE *stream);
