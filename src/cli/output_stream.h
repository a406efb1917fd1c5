/* Where a command's -o sends what would otherwise go to the terminal. With a `path` of NULL or "-",
 * both functions leave the stream as it is. */
#pragma once
#include <stdio.h>

#include "base/error.h"

MUST_CHECK struct error *output_stream_open(const char *path, FILE **stream);
MUST_CHECK struct error *output_stream_close(const char *path, FILE *stream);
