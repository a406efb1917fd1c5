/* Finds the names in a filter that a run lacks, and what may have been meant by them. */
#pragma once
#include "analysis/query/run.h"

/* Appends a phrase for each, such as "--focus slove; did you mean solve?". */
void near_names_check(const struct run *run, owned_text_list *ret);
