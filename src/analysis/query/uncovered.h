/* The CPU time that the kernel charged and no sample covers, whatever the filter: what the events
 * missed (see model/coverage.h), and with a clock what each thread ran after its last sample. Lost
 * samples and a kernel that may not be sampled have their own figures, and are not part of it. */
#pragma once
#include "analysis/query/run.h"

MUST_CHECK struct error *uncovered_find(struct run *run, uint64_t *ret_ns);
