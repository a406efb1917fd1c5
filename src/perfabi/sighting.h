/* A sighting: what sonde saw of a thread while it was blocked. It travels among the kernel's
 * records as a sample, with this as its payload, and never leaves the recorder's memory. */
#pragma once
#include <stdint.h>

enum {
    SIGHTING_CALL_SIZE = 24,
    SIGHTING_OBJECT_SIZE = 256,
};

enum sighted {
    SIGHTED_CALL,    /* `object` says all that is known */
    SIGHTED_REFUSED, /* nothing: this user may not look */
    SIGHTED_FUTEX,   /* at `address` */
    SIGHTED_MUTEX,   /* at `address`, and `holder` owns it */
    SIGHTED_THREAD,  /* it joins `holder` */
    SIGHTED_CHILD,   /* `holder`, or any if that is 0 */
};

struct sighting {
    uint64_t period_ns; /* the mean time until this thread is looked at again */
    uint64_t address;
    int32_t holder; /* a tid, or 0 */
    uint32_t kind;  /* enum sighted */
    uint32_t has_timeout;
    uint32_t may_be_mutex; /* it is awaited as one is, though it may be between two owners */
    char call[SIGHTING_CALL_SIZE]; /* empty if not known */
    char object[SIGHTING_OBJECT_SIZE];
};
