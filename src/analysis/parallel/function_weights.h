/* Weights by function, for the many sets that a large job fills one sample at a time. Adding only
 * appends. Now and then the parts are summed, in one table by function that all the sets share,
 * which is much quicker than a hash table for each. */
#pragma once
#include <stdbool.h>

#include "base/vec.h"
#include "model/ids.h"

struct function_weight {
    symbol_id key;
    uint64_t weight;
};

/* All zeroes is empty. Free it with vec_free on `parts`. */
struct function_weights {
    VEC(struct function_weight) parts;
    size_t sum_at; /* so many parts, which keeps them to a few for each function */
};

/* By key. Its entries are zero between uses. All zeroes is empty. */
typedef VEC(struct function_sum {
    uint64_t weight;
    bool is_listed;
}) function_sums;

/* Leaves one part for each function, in the order in which they were first added. */
void function_weights_sum(struct function_weights *weights, function_sums *sums);

static inline void function_weights_add(struct function_weights *weights, function_sums *sums,
                                        symbol_id key, uint64_t weight) {
    vec_push(&weights->parts, (struct function_weight){key, weight});
    if (weights->parts.count > weights->sum_at)
        function_weights_sum(weights, sums);
}
