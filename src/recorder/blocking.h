/* The recorder's share of blocking stacks: it connects the wait sampler to the resolver. */
#pragma once
#include "capture/waits/wait_sampler.h"
#include "resolve/hits/sightings.h"

/* All zeroes takes none. */
struct blocking {
    struct wait_sampler *sampler;
    struct sightings sightings;
};

/* Adds an attribute to `layout`, binds it, and appends the sampler's feed. */
void blocking_init(struct blocking *blocking, uint32_t stack_bytes, struct perf_layout *layout,
                   struct resolver *resolver, drain_feeds *feeds);
void blocking_deinit(struct blocking *blocking);
