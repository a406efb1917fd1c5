/* One call of a probed function, or the interval between two marks, and how it ended. */
#pragma once
#include <stdbool.h>

#include "model/ids.h"

enum span_fate {
    FATE_NESTED,      /* finished; those of one thread nest */
    FATE_OVERLAPPING, /* finished on another thread, or out of step with the spans around it */
    /* The rest are unfinished, and have no duration. */
    FATE_ABANDONED,   /* its thread went on without it: an exception, longjmp or exec */
    FATE_STILL_OPEN,  /* its thread or the recording ended first */
    FATE_LOST,        /* records were lost while it was open */
    FATE_CROWDED_OUT, /* see PAIRER_MAX_OPEN */
    FATE_COUNT,
};

static inline bool span_fate_is_finished(enum span_fate fate) {
    return fate <= FATE_OVERLAPPING;
}

struct span {
    uint64_t serial; /* counts the reported spans as they open, alike in every pass */
    uint64_t start_ns;
    uint32_t type;
    thread_id thread; /* where it opened */
    string_id comm;
    uint64_t tag;        /* the listener's own */
    uint8_t focus_marks; /* enum focus_mark: its own, and those of the spans around it */
    bool reported;

    /* Known when it closes; the times only if it finished. */
    bool has_off_cpu;
    enum span_fate fate;
    uint64_t end_ns;
    uint64_t self_ns; /* less the time in the finished spans within it */
    uint64_t off_cpu_ns;
};
