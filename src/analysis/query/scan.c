#include "analysis/query/scan.h"

struct scan scan_begin(struct run *run, uint32_t kinds, unsigned flags) {
    const struct filter *filter = run->filter;
    struct scan scan = {.run = run, .to_ns = UINT64_MAX, .unfiltered = flags & SCAN_UNFILTERED};
    if (filter->has_time) {
        uint64_t start_ns = dict_start_ns(run->dict);
        scan.from_ns = start_ns + MIN(filter->from_ns, UINT64_MAX - start_ns);
        scan.to_ns = start_ns + MIN(filter->to_ns, UINT64_MAX - start_ns);
    }
    scan.query = (struct query){
        .kinds = kinds,
        .from_ns = scan.unfiltered ? 0 : scan.from_ns,
        .to_ns = scan.unfiltered ? UINT64_MAX : scan.to_ns,
        .fold = flags & SCAN_FOLD && !filter->has_time && !filter->cpus.count,
    };
    scan.error = run->source->start(run->source, &scan.query);
    return scan;
}

bool scan_passes_filter(struct scan *scan, const struct record *record) {
    const struct run *run = scan->run;
    if (record->kind == RECORD_LOSS)
        return true;
    if (!run->thread_chosen[record->thread] ||
        (run->comm_chosen && !run->comm_chosen[record->comm]) ||
        (run->filter->has_time &&
         (record->time_ns < scan->from_ns || record->time_ns >= scan->to_ns)) ||
        (run->filter->cpus.count && !filter_in_ranges(&run->filter->cpus, record->cpu)))
        return false;
    if (record->kind != RECORD_SAMPLE)
        return true;
    if (!run->with_idle && dict_thread_is_idle(run->dict, record->thread)) {
        if (scan->idle)
            tally_add(&scan->idle[record->event], (struct tally){record->count, record->weight});
        return false;
    }
    if (!run_keeps_stack(run, record->stack)) {
        if (scan->unfocused)
            tally_add(&scan->unfocused[record->event],
                      (struct tally){record->count, record->weight});
        return false;
    }
    return run->event_chosen[record->event];
}

bool scan_refill(struct scan *scan) {
    scan->batch = NULL;
    scan->next = 0;
    if (!scan->error)
        scan->error = scan->run->source->next(scan->run->source, &scan->batch);
    return !scan->error && scan->batch;
}

struct error *scan_end(struct scan *scan) {
    return scan->error;
}
