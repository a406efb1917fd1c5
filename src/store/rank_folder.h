/* A folder of rank files as one run. Memory holds only their combined dictionary: what each file's
 * ids mean in it waits in a temporary file, and each pass opens the files anew, a few at a time.
 * Files that are missing, foreign, doubled or harmed are named in the warnings. */
#pragma once
#include "model/source.h"
#include "store/rank_survey.h"

/* `progress` may be NULL. */
MUST_CHECK struct error *rank_folder_open(const char *path, struct folder_share share,
                                          progress_fn progress, struct source **ret);
/* Appends the paths of the run's files instead, and warns in `troubles` of those left out. */
MUST_CHECK struct error *rank_folder_list(const char *path, struct folder_share share,
                                          progress_fn progress, struct dict *troubles,
                                          owned_text_list *ret);
