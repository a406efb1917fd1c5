/* Opens the rings that ring_plan.h allows, and fits each request's stack copy to the ring it writes
 * to. Spare rings get a second copy of each request, which takes less stack. */
#pragma once
#include "capture/events/sampling.h"
#include "capture/rings/ring_plan.h"
#include "capture/rings/rings.h"

struct buffers {
    ring_list rings;
    u32_list cpus;
    size_t ring_size; /* of the full rings */
    bool misses_cpus; /* the target may run where there is no ring */
};

/* This process's CPUs and limits. */
struct ring_site buffers_site(uint32_t sharers);

/* `sharers` is as in struct ring_site. `requests` are prepared; if it doubles in length, the second
 * half repeats the first for the other CPUs. Call buffers_deinit afterwards, also on failure. */
MUST_CHECK struct error *buffers_init(struct buffers *buffers, const struct sampling *sampling,
                                      uint32_t sharers, request_list *requests);
void buffers_deinit(struct buffers *buffers);
