/* An agent's messages as samples, so that they take their place in time among the kernel's records
 * and get their stacks from the same unwinder. A sample's `period` is the message's kind, and `raw`
 * its payload. The job can write anything to the channel, so nothing in it is believed. */
#pragma once
#include "capture/agent/agent_file.h"
#include "capture/rings/feed.h"

struct agent_feed_config {
    struct agent_channel *channel;
    uint32_t attr;      /* that the samples get */
    bool with_resident; /* adds AGENT_RESIDENT for each process that has sent something */
};

MUST_CHECK struct error *agent_feed_create(const struct agent_feed_config *config,
                                           struct drain_feed **ret);
/* Accepts NULL. */
void agent_feed_destroy(struct drain_feed *feed);
