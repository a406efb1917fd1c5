#include "model/sample_sum.h"

const struct batch *sample_sum_batch(const sample_sum_map *sums, size_t *next,
                                     struct batch *batch) {
    batch_clear(batch);
    while (*next < sums->count && batch->records.count < BATCH_RECORDS) {
        const struct sample_sum *sum = &sums->at[(*next)++];
        if (sum->count)
            vec_push(&batch->records, (struct record){.kind = RECORD_SAMPLE,
                                                      .weight = sum->weight,
                                                      .thread = sum->key.thread,
                                                      .comm = sum->key.comm,
                                                      .stack = sum->key.stack,
                                                      .cpu = NO_CPU,
                                                      .event = sum->key.event,
                                                      .count = (uint32_t)sum->count});
    }
    return batch->records.count ? batch : NULL;
}
