/* What was measured: sampled events, and the points (probes and tracepoints) that mark moments.
 * Enum values are stored in recordings. */
#pragma once
#include <stdbool.h>

#include "base/clock.h"
#include "base/vec.h"
#include "model/ids.h"

enum event_flag {
    EVENT_NANOSECONDS = 1, /* weights are CPU time */
    EVENT_NO_KERNEL = 2,
    EVENT_NO_USER = 4,
    EVENT_KERNEL_DENIED = 8, /* the kernel was wanted, but this user may not sample it */
    EVENT_PRECISE = 16,
    EVENT_TRACEPOINT = 32,
    EVENT_BYTES = 64, /* weights are memory */
    EVENT_WALL = 128, /* the nanoseconds are elapsed time, on a CPU or not */
};

struct event {
    string_id key;         /* its name */
    string_id description; /* may be 0 */
    uint32_t flags;
    uint32_t unit_mask;
    uint64_t period, frequency_hz; /* at most one is set */

    /* Sums over the run's recorders; 0 when not known. */
    uint64_t counted;                /* the counter's own final value */
    uint64_t enabled_ns, running_ns; /* running is less when the event was multiplexed */
    uint64_t lost;                   /* samples that were lost or skipped */
    uint64_t throttles, throttled_ns;
};

/* Between two samples of a clock; 0 if it is not known. */
static inline uint64_t event_period_ns(const struct event *event) {
    return event->frequency_hz ? NS_PER_S / event->frequency_hz : event->period;
}

/* Whether it is a clock that was asked for in both user and kernel mode. */
static inline bool event_clocks_all_time(const struct event *event) {
    return event->flags & EVENT_NANOSECONDS &&
           (event->flags & EVENT_KERNEL_DENIED ||
            !(event->flags & (EVENT_NO_KERNEL | EVENT_NO_USER)));
}

enum point_kind {
    POINT_MARK,      /* an instant, unless a point of the same name closes it: then it opens */
    POINT_START,     /* NAME_start */
    POINT_END,       /* NAME_end */
    POINT_ENTRY,     /* a function's first instruction */
    POINT_RETURN,    /* a function's return */
    POINT_TAIL_CALL, /* a function's last jump, into another that returns in its place */
};

enum field_type {
    FIELD_UNSIGNED,
    FIELD_SIGNED,
    FIELD_HEX,
    FIELD_REAL,        /* the bits of a double */
    FIELD_STRING,      /* see batch_text */
    FIELD_UNAVAILABLE, /* declared, but the kernel cannot fetch it; the value is 0 */
};

struct field {
    string_id name;
    enum field_type type;
};

/* One kind of hit. The sites of a probe share a point if their fields agree. */
struct point {
    struct point_key {
        string_id group;  /* provider, tracing subsystem or image */
        string_id name;   /* bare: without _start, _end or __return */
        string_id layout; /* the fields' names and types, spelled out */
        enum point_kind kind;
    } key;
    VEC(struct field) fields;
};

/* Whether its samples' weights differ, so that a sum would hide their spread. */
static inline bool event_weights_vary(const struct event *event) {
    return !event->period && !(event->flags & EVENT_NANOSECONDS);
}
