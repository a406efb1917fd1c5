/* The end of a session: sets the kernel's own totals beside what was sampled, so that reports can
 * say what was lost, multiplexed or out of sight. */
#pragma once
#include "capture/events/event_set.h"
#include "capture/rings/drain.h"
#include "model/dict.h"

struct session_accounts {
    struct dict *dict;
    const struct event_set *set;
    const event_id *events;                          /* by request; NO_EVENT for marks */
    const uint64_t *sample_counts, *sampled_weights; /* by event */
    const struct drain_losses *losses;
    bool kernel_counts_lost;
};

void session_settle_accounts(const struct session_accounts *accounts);
