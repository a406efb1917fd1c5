/* The CPU time that the kernel charged a command, against what its events ran for. The kernel
 * takes the events from a process that runs a setuid program, and they miss the cost of context
 * switches and of exits. */
#pragma once
#include "model/dict.h"

/* 0 if it is not known, as for the whole machine or an imported file. */
static inline uint64_t coverage_charged_ns(const struct dict *dict) {
    return dict->counters[COUNTER_TARGET_CPU_NS] + dict->counters[COUNTER_UNCLOCKED_NS];
}

/* An origin's part of that. The first has what the others leave. Release 1.0.0 merged without
 * parts, so an origin that has none shares that of the one before it. */
struct cpu_account coverage_account(const struct dict *dict, origin_id origin);

/* Whether the events missed far more than starting and ending a command takes. */
bool coverage_has_gap(const struct dict *dict);
/* A warning about that gap, to be freed; NULL if there is none. */
char *coverage_warning(const struct dict *dict);
