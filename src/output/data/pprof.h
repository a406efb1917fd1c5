/* pprof's profile.proto, compressed with gzip. Each chosen event is a sample type whose values are
 * summed periods. Samples are labelled with their thread, process and rank. */
#pragma once
#include "analysis/query/run.h"
#include "base/buffer.h"

MUST_CHECK struct error *pprof_write(struct run *run, bool with_inlines, struct buffer *out);
