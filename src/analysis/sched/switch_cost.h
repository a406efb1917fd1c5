/* What a thread's CPU clock is charged for a context switch, outside the interval that its switch
 * records show. That is some microseconds in a virtual machine: a third of the time of a rank that
 * yields all the while. */
#pragma once
#include "base/clock.h"
#include "model/dict.h"

/* What was charged and not seen also holds the end of each process, which may be long. */
#define SWITCH_COST_LIMIT_NS (20 * NS_PER_US)
/* A turn on a CPU that is shorter than this was not ended by its time slice. */
#define BRIEF_TURN_NS (100 * NS_PER_US)

static inline bool switch_cost_matters(const struct dict *dict) {
    return dict->counters[COUNTER_UNCLOCKED_NS] > dict->counters[COUNTER_TARGET_CPU_NS] / 100;
}

/* `seen_ns` and `switches` are those of the whole recording. */
static inline uint64_t switch_cost_ns(const struct dict *dict, uint64_t seen_ns,
                                      uint64_t switches) {
    uint64_t charged_ns =
        dict->counters[COUNTER_TARGET_CPU_NS] + dict->counters[COUNTER_UNCLOCKED_NS];
    if (!switch_cost_matters(dict) || !switches || charged_ns < seen_ns)
        return 0;
    return MIN((charged_ns - seen_ns) / switches, SWITCH_COST_LIMIT_NS);
}
