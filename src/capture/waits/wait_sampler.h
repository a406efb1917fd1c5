/* A thread that looks at the target's blocked threads, and puts each sighting into the drain as a
 * sample. One counts only if the switch records show that the thread did not run while it was read.
 * Reading another process can block, which is why the drain's own thread does not do it. */
#pragma once
#include "capture/rings/drain.h"
#include "capture/waits/blocked_python.h"

struct wait_sampler;

/* Its samples have the attribute `attr`, and a `struct sighting` as their payload. */
struct wait_sampler *wait_sampler_create(uint32_t attr, uint32_t stack_bytes);
/* Accepts NULL. Stop it before its drain is destroyed, and destroy it after. */
void wait_sampler_destroy(struct wait_sampler *sampler);
/* Before it starts: Python's frames are read too. Borrows `python`. */
void wait_sampler_read_python(struct wait_sampler *sampler, struct blocked_python *python);
/* For drain_create. */
struct drain_feed *wait_sampler_feed(struct wait_sampler *sampler);

/* Call it once the events are enabled. `pids` are the processes that were running already.
 * Accepts NULL. */
MUST_CHECK struct error *wait_sampler_start(struct wait_sampler *sampler, struct drain *drain,
                                            const u32_list *pids);
/* Says what a sample's stack came to. A thread that is always at the same one is seldom read. */
void wait_sampler_tell_stack(struct wait_sampler *sampler, int32_t tid, uint32_t stack);
/* Call it before the events are disabled. Accepts NULL, and one that does not run. */
void wait_sampler_stop(struct wait_sampler *sampler);
