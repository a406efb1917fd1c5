/* Samples with their stacks, from which Perfetto draws a flame graph of any stretch of time.
 * Each image, function, frame and stack is defined by the first sample of an event that needs it.
 */
#pragma once
#include "analysis/timeline/timeline.h"

struct perfetto_definition {
    struct {
        event_id event;
        uint32_t table, id;
    } key;
};

/* Perfetto wants an event's running total on each CPU. */
struct perfetto_total {
    struct {
        event_id event;
        uint32_t cpu;
    } key;
    uint64_t weight;
};

struct perfetto_samples {
    struct buffer *out;
    MAP(struct perfetto_definition) defined;
    MAP(struct perfetto_total) totals;
    u32_list frames;
};

void perfetto_samples_add(struct perfetto_samples *samples, const struct timeline_sample *sample);
void perfetto_samples_deinit(struct perfetto_samples *samples);
