/* The stacks of samples that have only an address. They need no unwind data, and nearly every
 * address has been seen before, so one look in a small table is usually all that they cost. */
#pragma once
#include "resolve/tasks/space.h"

struct leaves;

struct leaves *leaves_create(struct dict *dict, struct images *images, bool live);
/* Accepts NULL. */
void leaves_destroy(struct leaves *leaves);

static inline bool leaves_is_bare(const struct perf_sample *sample) {
    return sample->ip && !sample->callchain.left && !sample->regs_mask && !sample->stack_wanted;
}

/* The sampled frame under STACK_TRUNCATED. */
stack_id leaves_resolve(struct leaves *leaves, const struct space *space,
                        const struct perf_record *record, bool *is_in_jit);
