/* Quantities as people read them. The results are values, so `units_ns(t).text` can go straight
 * into a printf. */
#pragma once
#include "model/event.h"

struct units {
    char text[32];
};

/* Three digits and a unit: "1.25 ms". */
struct units units_ns(double ns);
/* Three digits and a prefix, "3.42 G"; whole below 100000. */
struct units units_count(double count);
/* Three digits and a decimal unit: "1.25 MB". */
struct units units_bytes(double bytes);
/* One of those, as suits the event. */
struct units units_weight(const struct event *event, double weight);

static inline const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}
