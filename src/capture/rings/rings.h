/* The kernel's buffers: one ring for each CPU, which all events of that CPU write to. An idle event
 * on sonde itself owns each ring, so that rings outlive any task and exist before the events. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"

struct ring {
    uint32_t cpu;
    int fd;
    struct perf_event_mmap_page *control;
    const char *data;
    size_t size;
};

typedef VEC(struct ring) ring_list;

/* The bytes of ring that this user's processes may lock together, and this one on top of that;
 * UINT64_MAX for no limit. */
void rings_lockable(uint64_t *by_user, uint64_t *by_process);

/* Appends a ring for each of `cpus`, all of `*size` bytes (a power of two), or of a half, a quarter
 * and so on if the kernel refuses; `*size` then says. A ring wakes its reader when it is a quarter
 * full, or half full if it has `roomy_size`. */
MUST_CHECK struct error *rings_add(ring_list *rings, const u32_list *cpus, size_t roomy_size,
                                   size_t *size);
void rings_free(ring_list *rings);
/* Sends the records of the event `fd` to its CPU's ring. */
MUST_CHECK struct error *rings_connect(const ring_list *rings, uint32_t cpu, int fd);

/* Whether the kernel may have found no room in it for a record. */
bool ring_is_crowded(const struct ring *ring);
/* Calls `visit` for each waiting record, then frees their room. `spare` holds one that wraps. */
void ring_read(const struct ring *ring, struct buffer *spare,
               void (*visit)(void *context, const char *bytes, size_t size), void *context);
