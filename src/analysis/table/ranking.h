/* Ids in order of a figure, largest first. Equal figures keep the order of their ids. */
#pragma once
#include "base/vec.h"

struct ranked {
    double figure;
    uint32_t id;
};

typedef VEC(struct ranked) ranking;

static inline int ranking_compare(const void *left, const void *right) {
    const struct ranked *a = left, *b = right;
    return a->figure != b->figure ? COMPARE(b->figure, a->figure) : COMPARE(a->id, b->id);
}

static inline void ranking_sort(ranking *list) {
    vec_sort(list, ranking_compare);
}
