/* What a summary must know of a run and cannot work out later, as it keeps no order of records. */
#pragma once
#include "analysis/query/run.h"

/* Sets `running_ns` and `work_ns` of the run's threads, and appends a RECORD_UNSEEN to `ret` for
 * the time in the kernel that gave no samples. */
MUST_CHECK struct error *thread_totals_find(struct run *run, struct batch *ret);
