#include "recorder/blocking.h"

#include <time.h>

static void decode(void *context, struct resolver *resolver, const struct perf_record *record,
                   const struct record *base) {
    struct blocking *blocking = context;
    sightings_add(&blocking->sightings, resolver, record, base);
    wait_sampler_tell_stack(blocking->sampler, record->tid, base->stack);
}

void blocking_init(struct blocking *blocking, uint32_t stack_bytes, struct perf_layout *layout,
                   struct resolver *resolver, drain_feeds *feeds) {
    uint32_t attr = perf_layout_add_attr(
        layout, &(struct perf_event_attr){.use_clockid = 1, .clockid = CLOCK_MONOTONIC});
    resolver_bind(resolver, attr, (struct resolver_binding){NO_EVENT, decode, blocking});
    blocking->sampler = wait_sampler_create(attr, stack_bytes);
    vec_push(feeds, wait_sampler_feed(blocking->sampler));
}

void blocking_deinit(struct blocking *blocking) {
    wait_sampler_destroy(blocking->sampler);
    sightings_deinit(&blocking->sightings);
}
