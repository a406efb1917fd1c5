/* Reads the Python frames of a blocked thread from outside. They stand still while it sleeps, which
 * the caller must prove. */
#pragma once
#include "agent/python/layout.h"
#include "capture/rings/feed.h"

struct blocked_python;

/* It gives AGENT_PYTHON_CODE and AGENT_PYTHON_STACK, as an agent would, with the attribute `attr`.
 */
struct blocked_python *blocked_python_create(uint32_t attr);
/* Accepts NULL. */
void blocked_python_destroy(struct blocked_python *python);

/* Says what interpreter a process holds; zeroes for none. Any thread may call it. */
void blocked_python_set(struct blocked_python *python, int32_t pid,
                        const struct python_target *target);

/* These two accept NULL. The second passes on what the first has read, for a sample at `time_ns`.
 */
void blocked_python_read(struct blocked_python *python, int32_t pid, int32_t tid);
void blocked_python_send(struct blocked_python *python, struct feed_sink *sink, uint64_t time_ns);
