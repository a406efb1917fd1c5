/* Records without their times and CPUs: those that agree in all else are one, with their figures
 * summed. */
#pragma once
#include "model/dict.h"
#include "model/record.h"

/* The kinds whose numbers add up. None has more than one text, or than three numbers. */
#define KINDS_SUMMED                                                                               \
    (KIND(RECORD_SAMPLE) | KIND(RECORD_UNSEEN) | KIND(RECORD_MPI_CALLS) | KIND(RECORD_MPI_SIZES))

struct record_sum {
    struct record_sum_key {
        thread_id thread;
        uint32_t kind, subject;
        string_id comm, text;
        stack_id stack;
    } key;
    uint64_t numbers[3]; /* of samples: the count and the weight */
};

/* All zeroes is empty. */
struct record_sums {
    MAP(struct record_sum) all;
};

void record_sums_deinit(struct record_sums *sums);
/* The record is in the ids of `dict`, and has its values in `batch`. */
void record_sums_add(struct record_sums *sums, struct dict *dict, const struct batch *batch,
                     const struct record *record);
/* In both, `threads` says by a sum's thread what it becomes. */
void record_sums_absorb(struct record_sums *sums, const struct record_sums *other,
                        const thread_id *threads);
/* Appends them to the batch. Afterwards only record_sums_deinit may follow. */
void record_sums_write(struct record_sums *sums, const struct dict *dict, const thread_id *threads,
                       struct batch *batch);
