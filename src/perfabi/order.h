/* Puts records from several rings in time order. A sample on one CPU can be read before the
 * mapping that explains it is read from another, so a record is held until every ring has been
 * read past its time. */
#pragma once
#include <stdbool.h>

#include "base/vec.h"

struct order_item {
    uint64_t time_ns;
    const void *bytes; /* borrowed: they must stay put until the item is taken */
    uint32_t size;
    uint32_t tag; /* the caller's */
};

typedef VEC(struct order_item) order_items;

/* All zeroes is empty. Records of equal time stay as they came. */
struct order {
    order_items items, spare;
    size_t taken;
    bool unsorted;
    uint64_t last_ns;
    uint64_t late; /* records older than one already taken */
};

void order_deinit(struct order *order);
void order_add(struct order *order, uint64_t time_ns, const void *bytes, uint32_t size,
               uint32_t tag);
/* Gives the oldest record if its time is `limit_ns` or less. */
bool order_take(struct order *order, uint64_t limit_ns, struct order_item *ret);
