/* The short names that tell runs apart in a report. */
#pragma once
#include "model/dict.h"

/* For the run read from `paths->at[index]`, or from the latest recording if there are no paths:
 * the name given when recording, or else as little of the path as sets it apart. The result is
 * unlike all in `taken`, and is to be freed. */
char *run_label_choose(const struct dict *dict, const text_list *paths, size_t index,
                       const owned_text_list *taken);
