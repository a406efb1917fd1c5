#include "analysis/sched/switch_cost.h"

#include "model/coverage.h"

static bool is_short(struct cpu_account account) {
    return account.unclocked_ns > account.clocked_ns / 100;
}

bool switch_cost_matters(const struct dict *dict) {
    for (origin_id origin = 0; origin < dict->origins.count; origin++)
        if (is_short(coverage_account(dict, origin)))
            return true;
    return false;
}

static uint64_t cost_ns(struct cpu_account account, struct switch_tally tally) {
    uint64_t charged_ns = account.clocked_ns + account.unclocked_ns;
    if (!is_short(account) || !tally.switches || charged_ns < tally.seen_ns)
        return 0;
    return MIN((charged_ns - tally.seen_ns) / tally.switches, SWITCH_COST_LIMIT_NS);
}

struct payer {
    origin_id holder; /* of the account */
    struct cpu_account account;
    struct switch_tally tally;
};

uint64_t *switch_costs_ns(const struct dict *dict, const struct switch_tally *tallies) {
    AUTO_FREE struct payer *payers = xcalloc(MAX(dict->origins.count, 1), sizeof *payers);
    for (origin_id id = 0; id < dict->origins.count; id++) {
        payers[id].account = coverage_account(dict, id);
        payers[id].holder = !id || payers[id].account.clocked_ns ? id : payers[id - 1].holder;
    }
    for (thread_id id = 0; id < dict->threads.count; id++) {
        struct payer *payer = &payers[payers[dict_thread_process(dict, id)->origin].holder];
        payer->tally.seen_ns += tallies[id].seen_ns;
        payer->tally.switches += tallies[id].switches;
    }
    uint64_t *costs = xcalloc(dict->threads.count, sizeof *costs);
    for (thread_id id = 0; id < dict->threads.count; id++) {
        const struct payer *payer = &payers[payers[dict_thread_process(dict, id)->origin].holder];
        costs[id] = cost_ns(payer->account, payer->tally);
    }
    return costs;
}
