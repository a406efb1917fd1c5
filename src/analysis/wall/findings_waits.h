/* The findings `deadlock` and `blocked`. */
#pragma once
#include "analysis/categories/owners.h"
#include "analysis/wall/long_waits.h"

void findings_add_waits(const struct run *run, const struct waits *waits, const long_waits *longest,
                        const struct owner *owners, struct report *report);
