/* Shares out the memory for rings, and fits each request's stack copy to the ring it writes to.
 *
 * A rank needs a ring on every CPU of its cpuset, since its runtime may widen its affinity, and a
 * node's ranks share one allowance. So the CPUs that it is bound to get full rings, and the others
 * get small ones, with a second copy of each request that takes less stack. */
#pragma once
#include "capture/events/sampling.h"
#include "capture/rings/rings.h"

struct buffers {
    ring_list rings;
    u32_list cpus;
    size_t ring_size; /* of the full rings */
};

/* `local_ranks` is how many recorders share this node, or 0 when this is no rank. `requests` are
 * prepared; if it doubles in length, the second half repeats the first for the other CPUs.
 * Call buffers_deinit afterwards, also on failure. */
MUST_CHECK struct error *buffers_init(struct buffers *buffers, const struct sampling *sampling,
                                      uint32_t local_ranks, request_list *requests);
void buffers_deinit(struct buffers *buffers);
