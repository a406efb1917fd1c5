#include "capture/rings/buffers.h"

#include <sched.h>

#include "capture/events/cpus.h"

enum {
    NO_SUCH_CPU = INT32_MAX,
};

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

/* Even --stack-size yields to a ring that would hold no sample. */
static void add_stacks(const struct sampling *sampling, request_list *requests, size_t ring_size) {
    sampling_add_stacks(sampling, requests, ring_size);
    vec_each (request, requests)
        request->attr.sample_stack_user =
            (uint32_t)MIN(request->attr.sample_stack_user, ring_size / 2);
}

/* Keeps `count` of `cpus`, from the one that this process is on: a rank tends to stay near it. */
static void keep_nearest(u32_list *cpus, uint32_t count) {
    uint32_t here = (uint32_t)sched_getcpu();
    size_t first = 0;
    while (first + count < cpus->count && cpus->at[first + count / 2] < here)
        first++;
    for (size_t i = 0; i < count; i++)
        cpus->at[i] = cpus->at[first + i];
    cpus->count = count;
}

struct ring_site buffers_site(uint32_t sharers) {
    AUTO(vec_free) u32_list online = {0}, reachable = {0}, bound = {0};
    cpus_online(&online);
    cpus_reachable(&reachable);
    cpus_allowed(&bound);
    struct ring_site site = {(uint32_t)online.count, (uint32_t)reachable.count,
                             (uint32_t)bound.count, sharers, (uint64_t)sysconf(_SC_PAGESIZE)};
    rings_lockable(&site.user_lockable, &site.own_lockable);
    return site;
}

struct error *buffers_init(struct buffers *buffers, const struct sampling *sampling,
                           uint32_t sharers, request_list *requests) {
    *buffers = (struct buffers){0};
    AUTO(vec_free) u32_list all = {0}, bound = {0}, spare = {0};
    struct ring_site site = buffers_site(sampling->follows_tasks ? sharers : 0);
    (site.sharers ? cpus_reachable : cpus_online)(&all);
    (site.sharers ? cpus_allowed : cpus_online)(&bound);
    vec_each (cpu, &all)
        if (!cpus_contain(&bound, *cpu))
            vec_push(&spare, *cpu);

    struct ring_plan plan = ring_plan_make(&site, sampling_ring_size(sampling, requests));
    keep_nearest(&bound, (uint32_t)MIN(plan.full.count, bound.count));
    keep_nearest(&spare, (uint32_t)MIN(plan.spare.count, spare.count));
    vec_each (cpu, &all)
        if (cpus_contain(&bound, *cpu) || cpus_contain(&spare, *cpu))
            vec_push(&buffers->cpus, *cpu);
    buffers->misses_cpus = buffers->cpus.count < all.count;
    buffers->ring_size = plan.full.size;
    TRY(rings_add(&buffers->rings, &spare, SIZE_MAX, &plan.spare.size));
    TRY(rings_add(&buffers->rings, &bound, sampling_roomy_size(sampling, requests),
                  &buffers->ring_size));

    AUTO(vec_free) request_list copies = {0};
    if (spare.count)
        divide_requests(requests, &bound, &spare, &copies);
    add_stacks(sampling, requests, buffers->ring_size);
    add_stacks(sampling, &copies, plan.spare.size);
    vec_each (copy, &copies)
        vec_push(requests, *copy);
    return NULL;
}

void buffers_deinit(struct buffers *buffers) {
    rings_free(&buffers->rings);
    vec_free(&buffers->cpus);
}
