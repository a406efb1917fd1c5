/* Which ranks of a job a run has. */
#pragma once
#include "model/dict.h"

/* A warning that names the ranks without an origin, to be freed; NULL if there are none, or if the
 * origins are not all of one job. */
char *ranks_describe_missing(const struct dict *dict);
/* Adds that warning to the dictionary. */
void ranks_warn_of_missing(struct dict *dict);
/* Warns of the first rank whose recording it holds twice. */
void ranks_warn_of_repeats(struct dict *dict);
