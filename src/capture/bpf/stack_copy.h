/* Copies only as much of a stack as is in use. It needs privilege and Linux 6.0.
 *
 * The kernel copies a fixed size, or up to a page fault, and either takes about as long as all the
 * rest of a sample. So the events ask for no copy, and a BPF program writes one just before each
 * sample: up to the top of the thread's stack where it knows that, and else the kernel's usual one.
 * It learns nothing over time, so a stack may be deep without warning. The feed puts the two
 * records together again. Nothing outlives the descriptors. */
#pragma once
#include "capture/events/sampling.h"
#include "capture/rings/feed.h"
#include "capture/rings/rings.h"

struct stack_copy;

/* Says what this machine lacks. */
MUST_CHECK struct error *stack_copy_check(const struct kernel_support *support);

/* Takes over the copy of those `requests`, not yet open, that have the largest. NULL if this
 * machine does not allow that, and they are then unchanged. */
struct stack_copy *stack_copy_create(const struct sampling *sampling, const ring_list *rings,
                                     request_list *requests);
/* Accepts NULL. Destroy the drain first. */
void stack_copy_destroy(struct stack_copy *copy);
/* `layout` starts with the requests' attributes. Accepts NULL. */
void stack_copy_connect(struct stack_copy *copy, struct perf_layout *layout, drain_feeds *feeds);
