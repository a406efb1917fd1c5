/* Seeded runs that use every table and kind of record, and a way to compare two runs. */
#pragma once
#include "model/source.h"

struct random_run {
    uint64_t seed, time_ns;
    struct dict *dict;
    struct batch batch;
};

/* The dictionary has one origin with this rank. */
struct random_run random_run_create(uint64_t seed, int32_t rank);
void random_run_deinit(struct random_run *run);
/* Grows and changes the dictionary, and refills the batch. */
void random_run_step(struct random_run *run, size_t record_count);

/* Text without ids, so that it is equal for equal runs: one line for each record or entry. */
void describe_batch(const struct dict *dict, const struct batch *batch, uint32_t kinds,
                    struct buffer *out);
void describe_records(struct source *source, uint32_t kinds, struct buffer *out);
void describe_dict(const struct dict *dict, struct buffer *out);
