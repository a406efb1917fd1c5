#include "analysis/stacks/thread_stacks.h"

#include "analysis/query/scan.h"

enum {
    BATCH_SUMS = 1 << 18
};

struct error *thread_stacks_each(struct run *run,
                                 void (*take)(void *context, const struct sample_sum *sum),
                                 void *context) {
    AUTO(map_free) sample_sum_map sums = {0};
    struct scan scan = scan_begin(run, KIND(RECORD_SAMPLE), SCAN_FOLD);
    scan_each (sample, &scan) {
        if (run->stack_match[sample->stack] & MATCH_ANYWHERE)
            sample_sum_add(map_put(&sums, sample_key_of(sample)), sample);
        if (sums.count < BATCH_SUMS)
            continue;
        vec_each (sum, &sums)
            take(context, sum);
        map_clear(&sums);
    }
    vec_each (sum, &sums)
        take(context, sum);
    return scan_end(&scan);
}
