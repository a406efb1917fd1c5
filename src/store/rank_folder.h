/* A folder of rank files as one run. Memory holds only their combined dictionary: what each file's
 * ids mean in it waits in a temporary file, and each pass opens the files anew, a few at a time.
 * Files that are missing, foreign, doubled or harmed are named in the warnings. */
#pragma once
#include "base/progress.h"
#include "model/source.h"

/* `progress` may be NULL. */
MUST_CHECK struct error *rank_folder_open(const char *path, progress_fn progress,
                                          struct source **ret);
