/* Turns hits into spans, as the records stream past.
 *
 * A return belongs to the entry that had the same stack pointer. That one rule covers recursion,
 * longjmp, exceptions and coroutines: a frame that was left some other way simply never finds its
 * return. Without stack pointers, and for starts and ends, a hit closes the newest open span of
 * its name on its thread, or the newest with the same value in the field that the user named.
 *
 * Pairing ignores the filter, which then decides by a span's first hit whether it is reported. */
#pragma once
#include "analysis/query/scan.h"
#include "analysis/spans/span.h"
#include "analysis/spans/span_types.h"

#define PAIRER_KINDS (KIND(RECORD_HIT) | KIND(RECORD_LOSS) | KINDS_SWITCH)

enum {
    /* In one origin. Past it, the oldest is given up. */
    PAIRER_MAX_OPEN = 1 << 18,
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
