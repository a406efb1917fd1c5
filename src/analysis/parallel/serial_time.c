#include "analysis/parallel/serial_time.h"

#include "analysis/query/scan.h"
#include "analysis/query/thread_order.h"
#include "base/clock.h"

#define LEAST_SLICE_NS (25 * NS_PER_MS)

enum {
    SLICE_SAMPLES = 8, /* that a busy thread gives in a slice, at the least */
};

struct slice {
    uint64_t end_ns, main_weight;
    thread_id main_thread;
    bool is_shared;
};

static void close_slice(const struct slice *slice, uint64_t *weights) {
    if (!slice->is_shared)
        weights[slice->main_thread] += slice->main_weight;
}

struct error *serial_time_find(struct run *run, const struct breakdown *breakdown,
                               const bool *wanted, uint64_t *ret_weights) {
    const struct dict *dict = run->dict;
    const struct thread_time *slowest = &breakdown->time.threads[breakdown->rows.at->thread];
    double sample_ns = 1e9 * slowest->seconds / (double)MAX(slowest->tally.samples, 1);
    uint64_t slice_ns = MAX(LEAST_SLICE_NS, (uint64_t)(SLICE_SAMPLES * sample_ns));
    AUTO_FREE struct slice *slices = xcalloc(dict->processes.count, sizeof *slices);
    struct scan scan = scan_begin(run, KIND(RECORD_SAMPLE), 0);
    scan_each (sample, &scan) {
        process_id process = dict->threads.at[sample->thread].process;
        if (!wanted[process] || sample->event != breakdown->time.event ||
            category_is_runtime(breakdown->owners[sample->stack].category))
            continue;
        struct slice *slice = &slices[process];
        if (sample->time_ns >= slice->end_ns) {
            close_slice(slice, ret_weights);
            *slice = (struct slice){.end_ns = sample->time_ns + slice_ns};
        }
        if (thread_is_main(dict, sample->thread)) {
            slice->main_thread = sample->thread;
            slice->main_weight += sample->weight;
        } else {
            slice->is_shared = true;
        }
    }
    for (process_id process = 0; process < dict->processes.count; process++)
        close_slice(&slices[process], ret_weights);
    return scan_end(&scan);
}
