/* From a sample's registers, stack copy and call chain to one stack id. */
#pragma once
#include "resolve/runtimes/runtimes.h"

struct stacks;

/* With `live`, the sampled processes run here now, so their memory can be read. */
struct stacks *stacks_create(struct dict *dict, struct images *images, enum arch arch, bool live);
/* Accepts NULL. */
void stacks_destroy(struct stacks *stacks);
struct runtimes *stacks_runtimes(struct stacks *stacks);

struct resolved_stack {
    stack_id id;          /* ends in the sampled frame */
    enum counter outcome; /* COUNTER_STACKS_WHOLE, or the reason why it is cut */
    bool guessed;         /* whole, but some frame is guessed */
};

/* `record` is a sample of the process whose mappings are `space`. If its event is `precise`, its
 * address may be from an earlier moment than its stack. */
struct resolved_stack stacks_resolve(struct stacks *stacks, struct space *space,
                                     const struct perf_record *record, bool precise);

/* The PERF_REG_* bits to sample with a copy of the stack: every general register. */
uint64_t stacks_register_mask(enum arch arch);
