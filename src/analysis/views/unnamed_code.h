/* How to get names, when stripped or missing files hold much of a profile. */
#pragma once
#include "analysis/query/report.h"

/* Adds a note if they do. Needs profile_of. */
void unnamed_code_advise(const struct run *run, struct report *report);
