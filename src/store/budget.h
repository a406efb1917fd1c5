/* Compression lets a small file define a vast dictionary, so the memory that it may claim is tied
 * to its size. Real recordings use a few hundredths of this. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum {
    BUDGET_BASE = 128 << 20,
    BUDGET_PER_FILE_BYTE = 1024,
    BUDGET_ROW_COST = 64,
};

struct budget {
    uint64_t left;
    bool is_exceeded;
};

static inline struct budget budget_of_file(uint64_t size) {
    return (struct budget){BUDGET_BASE + size * BUDGET_PER_FILE_BYTE};
}

static inline bool budget_spend(struct budget *budget, uint64_t count, uint64_t cost) {
    budget->is_exceeded |= count > budget->left / cost;
    budget->left -= budget->is_exceeded ? budget->left : count * cost;
    return !budget->is_exceeded;
}

/* Whether a table that has `count` rows, the first `built_in`, can take a row with this id. */
static inline bool budget_admits_id(struct budget *budget, uint64_t id, uint32_t built_in,
                                    uint64_t count) {
    return id >= built_in && id < INT32_MAX &&
           (id <= count || budget_spend(budget, id - count, BUDGET_ROW_COST / 2));
}
