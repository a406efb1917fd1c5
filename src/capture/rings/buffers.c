#include "capture/rings/buffers.h"

#include "capture/events/cpus.h"

enum {
    NO_SUCH_CPU = INT32_MAX,
    SPARE_SHARE = 4, /* the small rings get at most this part of the allowance */
};

/* The bytes for a set of rings: in all, and the least that each may claim regardless. */
struct budget {
    uint64_t total, each;
};

static const struct budget lone_budget = {64 << 20, 1 << 20}, rank_budget = {16 << 20, 256 << 10},
                           spare_budget = {2 << 20, 16 << 10};

static size_t fit(size_t wanted, struct budget budget, uint64_t allowance, size_t ring_count) {
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t limit =
        MIN(MAX(budget.total / ring_count, budget.each) + page, allowance / ring_count);
    while (wanted > page && wanted + page > limit)
        wanted /= 2;
    return wanted;
}

static u32_list common_cpus(const struct event_request *request, const u32_list *cpus) {
    u32_list common = {0};
    vec_each (cpu, cpus)
        if (!request->cpus.count || cpus_contain(&request->cpus, *cpu))
            vec_push(&common, *cpu);
    if (!common.count)
        vec_push(&common, NO_SUCH_CPU);
    return common;
}

static void divide_requests(request_list *requests, const u32_list *bound, const u32_list *spare,
                            request_list *copies) {
    vec_each (request, requests) {
        struct event_request copy = *request;
        copy.name = xstrdup(request->name);
        copy.description = NULL;
        copy.cpus = common_cpus(request, spare);
        vec_push(copies, copy);
        u32_list narrowed = common_cpus(request, bound);
        vec_free(&request->cpus);
        request->cpus = narrowed;
    }
}

struct error *buffers_init(struct buffers *buffers, const struct sampling *sampling,
                           uint32_t local_ranks, request_list *requests) {
    *buffers = (struct buffers){0};
    AUTO(vec_free) u32_list bound = {0}, spare = {0};
    bool is_rank = local_ranks && sampling->follows_tasks;
    (is_rank ? cpus_reachable : cpus_online)(&buffers->cpus);
    (is_rank ? cpus_allowed : cpus_online)(&bound);
    vec_each (cpu, &buffers->cpus)
        if (!cpus_contain(&bound, *cpu))
            vec_push(&spare, *cpu);

    size_t wanted = sampling_ring_size(sampling, requests), spare_size = 0;
    uint64_t allowance = rings_allowance(local_ranks);
    if (spare.count) {
        spare_size = fit(wanted, spare_budget, allowance / SPARE_SHARE, spare.count);
        TRY(rings_add(&buffers->rings, &spare, SIZE_MAX, &spare_size));
        allowance -= MIN(allowance, spare.count * (spare_size + (size_t)sysconf(_SC_PAGESIZE)));
    }
    buffers->ring_size = fit(wanted, is_rank ? rank_budget : lone_budget, allowance, bound.count);
    TRY(rings_add(&buffers->rings, &bound, sampling_roomy_size(sampling, requests),
                  &buffers->ring_size));

    AUTO(vec_free) request_list copies = {0};
    if (spare.count)
        divide_requests(requests, &bound, &spare, &copies);
    sampling_add_stacks(sampling, requests, buffers->ring_size);
    sampling_add_stacks(sampling, &copies, spare_size);
    vec_each (copy, &copies)
        vec_push(requests, *copy);
    return NULL;
}

void buffers_deinit(struct buffers *buffers) {
    rings_free(&buffers->rings);
    vec_free(&buffers->cpus);
}
