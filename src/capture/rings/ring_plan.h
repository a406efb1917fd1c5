/* How large one recorder's rings may be, and on which CPUs: arithmetic only.
 *
 * A rank wants a ring on every CPU of its cpuset, since its runtime may widen its affinity. But a
 * node's rings then grow as ranks times CPUs. So each rank has a share of one budget. The CPUs that
 * it is bound to get full rings, and the others small spare ones, as far as the share goes. */
#pragma once
#include <stddef.h>
#include <stdint.h>

enum {
    NODE_RING_BYTES = 512 << 20,
};

struct ring_site {
    uint32_t online, reachable, bound; /* CPUs: of the node, the cpuset and the affinity */
    uint32_t sharers;                  /* see launcher_node_sharers; 0 when this is no rank */
    uint64_t page;
    /* What may be locked: by all processes of the user, and by each on top. UINT64_MAX for any. */
    uint64_t user_lockable, own_lockable;
};

/* Each ring takes a page more than its size. */
struct ring_group {
    uint32_t count;
    size_t size;
};

struct ring_plan {
    struct ring_group full, spare;
};

/* `wanted` is the size of a ring that leaves nothing to wish, a power of two. */
struct ring_plan ring_plan_make(const struct ring_site *site, size_t wanted);
