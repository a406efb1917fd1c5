#include "analysis/query/uncovered.h"

#include "analysis/query/profile.h"
#include "analysis/query/scan.h"

static struct error *whole_weight(struct run *run, event_id event, uint64_t *ret) {
    if (run->event_chosen[event] && !filter_chooses_records(run->filter)) {
        const struct profile *profile;
        TRY(profile_of(run, &profile));
        *ret = profile->totals[event].weight;
        return NULL;
    }
    *ret = 0;
    struct scan scan = scan_begin(run, KIND(RECORD_SAMPLE), SCAN_FOLD | SCAN_UNFILTERED);
    scan_each (sample, &scan)
        *ret += sample->event == event ? sample->weight : 0;
    return scan_end(&scan);
}

struct error *uncovered_find(struct run *run, uint64_t *ret_ns) {
    const struct dict *dict = run->dict;
    *ret_ns = dict->counters[COUNTER_UNCLOCKED_NS];
    vec_each (event, &dict->events) {
        if (!dict->counters[COUNTER_TARGET_CPU_NS] || !event->counted ||
            !event_clocks_all_time(event))
            continue;
        uint64_t covered_ns = 0;
        TRY(whole_weight(run, map_index(&dict->events, event), &covered_ns));
        covered_ns +=
            event->lost * event_period_ns(event) + dict->counters[COUNTER_UNSEEN_KERNEL_NS];
        *ret_ns += event->counted - MIN(event->counted, covered_ns);
        break;
    }
    return NULL;
}
