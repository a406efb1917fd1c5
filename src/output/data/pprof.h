/* pprof's profile.proto, compressed with gzip. Each chosen event is a sample type whose values are
 * summed periods. Samples are labelled with their thread, process and rank. */
#pragma once
#include "analysis/stacks/thread_stacks.h"
#include "base/buffer.h"

void pprof_write(const struct run *run, const sample_sum_map *stacks, bool with_inlines,
                 struct buffer *out);
