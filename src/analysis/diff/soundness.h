/* Whether a comparison can be relied on to show a regression. One that finds none in a run that is
 * cut off, or in a function that is not there, has proven nothing. */
#pragma once
#include "analysis/diff/changes.h"

/* The reason why it cannot, to be freed; or NULL. What is missing from the runs matters when it
 * could move the total by more than `limit_percent`. */
char *soundness_doubt(struct run *const runs[2], const struct changes *changes,
                      struct comparison comparison, double limit_percent);
