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

struct switch_tally {
    uint64_t seen_ns, switches; /* of the whole recording */
};

/* Whether any recorder's threads were charged much more than was seen. */
bool switch_cost_matters(const struct dict *dict);
/* The cost of one switch, from each recorder's own account. Both arrays are by thread id, and the
 * result is to be freed. */
uint64_t *switch_costs_ns(const struct dict *dict, const struct switch_tally *tallies);
