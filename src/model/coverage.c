#include "model/coverage.h"

#include "base/clock.h"

#define LEAST_GAP_NS (50 * NS_PER_MS)

enum {
    LEAST_GAP_PERCENT = 10,
};

bool coverage_has_gap(const struct dict *dict) {
    uint64_t gap_ns = dict->counters[COUNTER_UNCLOCKED_NS];
    return gap_ns >= LEAST_GAP_NS && gap_ns >= coverage_charged_ns(dict) / 100 * LEAST_GAP_PERCENT;
}

char *coverage_warning(const struct dict *dict) {
    if (!dict->events.count || !coverage_has_gap(dict))
        return NULL;
    uint64_t gap_ns = dict->counters[COUNTER_UNCLOCKED_NS];
    return xasprintf("%.2f s of CPU time (%.0f %% of what the kernel charged) is in no sample: the "
                     "kernel gives none in setuid programs, context switches or a process's exit",
                     clock_seconds(gap_ns),
                     100 * (double)gap_ns / (double)MAX(coverage_charged_ns(dict), gap_ns));
}

struct cpu_account coverage_account(const struct dict *dict, origin_id origin) {
    if (origin)
        return dict->origins.at[origin].cpu;
    struct cpu_account rest = {dict->counters[COUNTER_TARGET_CPU_NS],
                               dict->counters[COUNTER_UNCLOCKED_NS]};
    for (origin_id id = 1; id < dict->origins.count; id++) {
        rest.clocked_ns -= MIN(rest.clocked_ns, dict->origins.at[id].cpu.clocked_ns);
        rest.unclocked_ns -= MIN(rest.unclocked_ns, dict->origins.at[id].cpu.unclocked_ns);
    }
    return rest;
}
