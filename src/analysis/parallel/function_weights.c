#include "analysis/parallel/function_weights.h"

enum {
    PARTS_PER_FUNCTION = 8,
};

/* Whether a function is new cannot be predicted, so no branch depends on it. */
void function_weights_sum(struct function_weights *weights, function_sums *sums) {
    size_t count = 0;
    vec_each (part, &weights->parts) {
        if (part->key >= sums->count)
            vec_extend(sums, (size_t)part->key + 1);
        struct function_sum *sum = &sums->at[part->key];
        sum->weight += part->weight;
        weights->parts.at[count].key = part->key;
        count += !sum->is_listed;
        sum->is_listed = true;
    }
    weights->parts.count = count;
    weights->sum_at = PARTS_PER_FUNCTION * count;
    vec_each (part, &weights->parts) {
        part->weight = sums->at[part->key].weight;
        sums->at[part->key] = (struct function_sum){0};
    }
}
