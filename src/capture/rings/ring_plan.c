#include "capture/rings/ring_plan.h"

#include "base/extremes.h"

enum {
    SPARE_SHARE = 4,  /* spare rings get this part of a rank's share; a half, if they must */
    FEWEST_RINGS = 8, /* are tried whatever the limits say, as the kernel has the last word */
};

/* The bytes for a set of rings: in all, and the least that each may claim regardless. */
struct budget {
    uint64_t total, each;
};

static const struct budget lone_budget = {64 << 20, 1 << 20}, rank_budget = {16 << 20, 256 << 10},
                           spare_budget = {2 << 20, 16 << 10};

static struct ring_group fit(size_t wanted, struct budget budget, uint64_t share, uint32_t count,
                             uint64_t page) {
    if (!count)
        return (struct ring_group){0};
    uint64_t limit = MIN(MAX(budget.total / count, budget.each) + page, share / count);
    while (wanted > page && wanted + page > limit)
        wanted /= 2;
    return (struct ring_group){count, MAX(wanted, page)};
}

/* Other jobs may have the CPUs outside the cpuset, so their part of the node is left alone. */
static uint64_t count_sharers(const struct ring_site *site) {
    uint64_t ranks = site->sharers, cpus = MAX(site->reachable, 1);
    return MAX(ranks, MIN(ranks, cpus) * site->online / cpus);
}

/* The kernel spends the user's allowance before a process's own, so the first ranks can use it up.
 * A late one is safe only if all fit in that allowance, or each fits in its own. */
static uint64_t rank_share(const struct ring_site *site) {
    uint64_t sharers = count_sharers(site), smallest = 2 * site->page;
    uint64_t lockable = MAX(site->user_lockable / sharers, site->own_lockable);
    lockable = MAX(lockable, MIN(site->reachable, FEWEST_RINGS) * smallest);
    return MAX(MIN(NODE_RING_BYTES / sharers, lockable), smallest);
}

struct ring_plan ring_plan_make(const struct ring_site *site, size_t wanted) {
    uint64_t page = site->page, smallest = 2 * page;
    if (!site->sharers) {
        uint64_t share =
            MIN(site->user_lockable, NODE_RING_BYTES) + MIN(site->own_lockable, NODE_RING_BYTES);
        return (struct ring_plan){
            fit(wanted, lone_budget, MIN(share, NODE_RING_BYTES), site->online, page)};
    }
    uint64_t share = rank_share(site);
    uint32_t full_count = (uint32_t)MIN(site->bound, share / smallest);
    uint32_t spare_count = site->reachable - site->bound;
    uint64_t spare_share = MIN(share / SPARE_SHARE, share - full_count * smallest);
    if (spare_count * smallest > share / 2 || site->reachable * smallest > share)
        spare_count = (uint32_t)MIN(spare_count, spare_share / smallest);
    struct ring_group spare = fit(wanted, spare_budget, spare_share, spare_count, page);
    share -= spare.count * (spare.size + page);
    return (struct ring_plan){fit(wanted, rank_budget, share, full_count, page), spare};
}
