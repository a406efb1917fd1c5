/* Files without a name, in $TMPDIR or /tmp, which vanish when they are closed. */
#pragma once
#include "base/error.h"

MUST_CHECK struct error *temp_file_create(int *ret);
/* One that holds `start` and then all that is left in `fd`: how a pipe is made seekable. */
MUST_CHECK struct error *temp_file_from_stream(const void *start, size_t start_size, int fd,
                                               int *ret);
/* Says, before the message of a failed write, where such files go. Passes NULL through. */
struct error *temp_file_explain(struct error *error);
