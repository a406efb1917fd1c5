#include "perfabi/order.h"

void order_deinit(struct order *order) {
    vec_free(&order->items);
    vec_free(&order->spare);
}

void order_add(struct order *order, uint64_t time_ns, const void *bytes, uint32_t size,
               uint32_t tag) {
    if (order->taken) {
        order->items.count -= order->taken;
        memmove(order->items.at, order->items.at + order->taken,
                order->items.count * sizeof *order->items.at);
        order->taken = 0;
    }
    order->unsorted |= order->items.count && time_ns < vec_last(&order->items)->time_ns;
    vec_push(&order->items, (struct order_item){time_ns, bytes, size, tag});
}

static size_t run_end(const order_items *items, size_t at) {
    if (at == items->count)
        return at;
    while (++at < items->count && items->at[at].time_ns >= items->at[at - 1].time_ns)
        ;
    return at;
}

/* Merges neighbouring sorted runs in pairs, and returns how many runs are left. */
static size_t merge_runs(const order_items *from, struct order_item *to) {
    size_t runs = 0;
    for (size_t start = 0; start < from->count; runs++) {
        size_t middle = run_end(from, start), end = run_end(from, middle);
        for (size_t left = start, right = middle; start < end; start++) {
            bool take_left = right == end ||
                             (left < middle && from->at[left].time_ns <= from->at[right].time_ns);
            to[start] = from->at[take_left ? left++ : right++];
        }
    }
    return runs;
}

/* Each ring's records are in order already, so a few passes do. */
static void sort(struct order *order) {
    vec_reserve(&order->spare, order->items.count);
    order->spare.count = order->items.count;
    while (order->unsorted) {
        order->unsorted = merge_runs(&order->items, order->spare.at) > 1;
        order_items merged = order->spare;
        order->spare = order->items;
        order->items = merged;
    }
}

bool order_take(struct order *order, uint64_t limit_ns, struct order_item *ret) {
    if (order->unsorted)
        sort(order);
    if (order->taken == order->items.count || order->items.at[order->taken].time_ns > limit_ns)
        return false;
    *ret = order->items.at[order->taken++];
    order->late += ret->time_ns && ret->time_ns < order->last_ns;
    order->last_ns = MAX(order->last_ns, ret->time_ns);
    return true;
}
