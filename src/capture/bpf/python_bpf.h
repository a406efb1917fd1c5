/* Reads Python's frames at each sample, in the kernel. It needs privilege and Linux 5.17.
 *
 * Threads inherit an event's program only as they start, so it must be attached before anything is
 * known to be Python. What is attached is a stub of a few instructions. The reader takes long to
 * load, and is put behind the stub when it is first needed. Nothing outlives the descriptors. */
#pragma once
#include "agent/python/layout.h"
#include "base/error.h"
#include "capture/rings/feed.h"

struct python_bpf;

/* Its feed gives AGENT_PYTHON_CODE and AGENT_PYTHON_STACK, as an agent's would, with the attribute
 * `attr`. The error says what this machine lacks. */
MUST_CHECK struct error *python_bpf_create(uint32_t attr, struct python_bpf **ret);
/* Accepts NULL. Destroy the drain first. */
void python_bpf_destroy(struct python_bpf *bpf);
struct drain_feed *python_bpf_feed(struct python_bpf *bpf);

/* False if the event takes no such program. */
bool python_bpf_attach(struct python_bpf *bpf, int event_fd);
/* Does nothing the second time. */
MUST_CHECK struct error *python_bpf_load(struct python_bpf *bpf);
/* Once loaded: reads this process and those that it forks. False if it is gone, or still in exec.
 */
bool python_bpf_add(struct python_bpf *bpf, int32_t pid, const struct python_target *target);
