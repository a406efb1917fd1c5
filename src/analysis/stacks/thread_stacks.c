#include "analysis/stacks/thread_stacks.h"

#include "analysis/query/scan.h"

struct error *thread_stacks_add(sample_sum_map *stacks, struct run *run) {
    struct scan scan = scan_begin(run, KIND(RECORD_SAMPLE), SCAN_FOLD);
    scan_each (sample, &scan)
        if (run->stack_match[sample->stack] & MATCH_ANYWHERE)
            sample_sum_add(map_put(stacks, sample_key_of(sample)), sample);
    return scan_end(&scan);
}
