/* The samples that differ only in time and CPU, summed. */
#pragma once
#include "base/map.h"
#include "model/record.h"

struct sample_sum {
    struct sample_key {
        thread_id thread;
        string_id comm;
        stack_id stack;
        event_id event;
    } key;
    uint64_t count, weight;
};

typedef MAP(struct sample_sum) sample_sum_map;

static inline struct sample_key sample_key_of(const struct record *sample) {
    return (struct sample_key){sample->thread, sample->comm, sample->stack, sample->event};
}

static inline void sample_sum_add(struct sample_sum *sum, const struct record *sample) {
    sum->count += sample->count;
    sum->weight += sample->weight;
}

/* Refills `batch` with the sums from `*next` on, whose counts must fit a record's. Returns it, or
 * NULL at the end. */
const struct batch *sample_sum_batch(const sample_sum_map *sums, size_t *next, struct batch *batch);
