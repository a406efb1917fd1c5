#include "analysis/table/units.h"

#include <math.h>
#include <stdio.h>

/* `names` go up by thousands and end in NULL. */
static struct units scaled(double value, const char *const *names) {
    const char *const *name = names;
    for (; fabs(value) >= 999.5 && name[1]; name++)
        value /= 1000;
    int decimals = name == names || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    struct units units;
    snprintf(units.text, sizeof units.text, "%.*f%s", decimals, value, *name);
    return units;
}

struct units units_ns(double ns) {
    return scaled(ns, (const char *[]){" ns", " us", " ms", " s", NULL});
}

struct units units_count(double count) {
    if (fabs(count) < 100000)
        return scaled(count, (const char *[]){"", NULL});
    return scaled(count, (const char *[]){"", " k", " M", " G", " T", " P", NULL});
}

struct units units_bytes(double bytes) {
    return scaled(bytes, (const char *[]){" B", " kB", " MB", " GB", " TB", " PB", NULL});
}

struct units units_weight(const struct event *event, double weight) {
    if (event->flags & EVENT_BYTES)
        return units_bytes(weight);
    return event->flags & EVENT_NANOSECONDS ? units_ns(weight) : units_count(weight);
}
