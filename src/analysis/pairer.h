/* Turns hits into spans, as the records stream past.
 *
 * A return belongs to the entry that had the same stack pointer. That one rule covers recursion,
 * longjmp, exceptions and coroutines: a frame that was left some other way simply never finds its
 * return. Without stack pointers, and for starts and ends, a hit closes the newest open span of
 * its name on its thread, or the newest with the same value in the field that the user named.
 *
 * Pairing ignores the filter, which then decides by a span's first hit whether it is reported. */
#pragma once
#include "analysis/scan.h"
#include "analysis/span_types.h"

#define PAIRER_KINDS (KIND(RECORD_HIT) | KIND(RECORD_LOSS) | KINDS_SWITCH)

enum {
    /* In one origin. Past it, the oldest is given up. */
    PAIRER_MAX_OPEN = 1 << 18,
};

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
    uint32_t tag; /* the listener's own */
    bool reported;

    /* Known when it closes; the times only if it finished. */
    bool has_off_cpu;
    enum span_fate fate;
    uint64_t end_ns;
    uint64_t self_ns; /* less the time in the finished spans within it */
    uint64_t off_cpu_ns;
};

/* `hit` is the scan's current record. */
struct span_listener {
    /* May be NULL. */
    void (*opened)(struct span_listener *listener, struct span *span, const struct record *hit);
    /* Follows each opening once. `hit` is NULL unless it is this span's own end. */
    void (*closed)(struct span_listener *listener, const struct span *span,
                   const struct record *hit);
    /* A hit that is in no span: an instant, or an end whose start was not seen. May be NULL. */
    void (*alone)(struct span_listener *listener, const struct record *hit);
};

struct pairer;

/* `scan` is unfiltered and gives at least PAIRER_KINDS. All three are borrowed. */
struct pairer *pairer_create(const struct span_types *types, struct scan *scan,
                             struct span_listener *listener);
void pairer_feed(struct pairer *pairer, const struct record *record);
/* Closes what is still open, and frees the pairer. */
void pairer_finish(struct pairer *pairer);

/* The three steps above, in a pass of their own. */
MUST_CHECK struct error *pairer_run(struct run *run, const struct span_types *types,
                                    struct span_listener *listener);
/* Why a span did not finish, in a few words. */
const char *span_fate_reason(enum span_fate fate);
