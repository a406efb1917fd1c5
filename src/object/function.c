#include "object/function.h"

#include "object/sorted.h"

static int compare_names(const void *left, const void *right) {
    const struct function *a = left, *b = right;
    if (a->obscurity != b->obscurity || !a->name || !b->name)
        return COMPARE(a->obscurity, b->obscurity);
    size_t a_length = strlen(a->name), b_length = strlen(b->name);
    return a_length != b_length ? COMPARE(a_length, b_length) : strcmp(a->name, b->name);
}

/* A radix sort, as the recorder sorts the symbols of every library that it samples. */
static void sort_by_start(function_list *list) {
    enum {
        BITS = 11,
        BUCKETS = 1 << BITS
    };
    uint64_t varying = 0;
    bool sorted = true;
    for (size_t i = 1; i < list->count; i++) {
        varying |= list->at[i].start ^ list->at[0].start;
        sorted &= list->at[i - 1].start <= list->at[i].start;
    }
    if (sorted)
        return;
    struct function *spare = xreallocarray(NULL, list->count, sizeof *spare);
    for (unsigned shift = 0; shift < 64 && varying >> shift; shift += BITS) {
        size_t next[BUCKETS + 1] = {0};
        vec_each (function, list)
            next[(function->start >> shift) % BUCKETS + 1]++;
        for (size_t i = 1; i < BUCKETS; i++)
            next[i] += next[i - 1];
        vec_each (function, list)
            spare[next[(function->start >> shift) % BUCKETS]++] = *function;
        struct function *old = list->at;
        list->at = spare;
        spare = old;
    }
    list->capacity = list->count;
    free(spare);
}

void function_list_sort(function_list *list) {
    sort_by_start(list);
    for (size_t first = 0, end; first < list->count; first = end) {
        for (end = first + 1; end < list->count && list->at[end].start == list->at[first].start;)
            end++;
        if (end - first > 1)
            qsort(list->at + first, end - first, sizeof *list->at, compare_names);
    }
}

size_t function_list_count_upto(const function_list *list, uint64_t addr) {
    return sorted_count_upto(list, addr);
}

const struct function *function_list_before(const function_list *list, uint64_t addr) {
    size_t count = function_list_count_upto(list, addr);
    if (!count)
        return NULL;
    uint64_t start = list->at[count - 1].start;
    if (count == 1 || list->at[count - 2].start != start)
        return &list->at[count - 1];
    return list->at + (start ? function_list_count_upto(list, start - 1) : 0);
}

const struct function *function_list_find(const function_list *list, uint64_t addr) {
    const struct function *function = function_list_before(list, addr);
    return function && function_covers(function, addr) ? function : NULL;
}
