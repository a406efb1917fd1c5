#include "analysis/stacks/thread_stacks.h"

#include "analysis/query/scan.h"

struct error *thread_stacks_add(thread_stacks *stacks, struct run *run) {
    struct scan scan = scan_begin(run, KIND(RECORD_SAMPLE), SCAN_FOLD);
    scan_each (sample, &scan)
        if (run->stack_match[sample->stack] & MATCH_ANYWHERE)
            map_put(stacks, sample->thread, sample->comm, sample->stack, sample->event)->weight +=
                sample->weight;
    return scan_end(&scan);
}
