/* One pass over a run's records. Passes over the same run cannot nest.
 *
 *     struct scan scan = scan_begin(run, KIND(RECORD_SAMPLE), SCAN_FOLD);
 *     scan_each (sample, &scan)
 *         ...;
 *     TRY(scan_end(&scan));
 */
#pragma once
#include "analysis/query/run.h"

enum scan_flag {
    /* The caller needs neither the time nor the CPU of samples, and honours their `count`. */
    SCAN_FOLD = 1,
    /* Gives every record of the kinds, for analyses that follow a state and filter their results
     * themselves, with scan_wants or the run's verdicts. */
    SCAN_UNFILTERED = 2,
};

enum {
    SCAN_AHEAD = 8, /* a good distance for scan_peek */
};

struct scan {
    struct run *run;
    const struct batch *batch; /* holds the current record, and its values if it is a hit */
    size_t next;
    struct query query;
    uint64_t from_ns, to_ns;
    bool unfiltered;
    struct tally *idle;      /* if set: by event id, gathers the idle samples that were left out */
    struct tally *unfocused; /* the same, of those that only --focus or --exclude left out */
    struct error *error;
};

struct scan scan_begin(struct run *run, uint32_t kinds, unsigned flags);
MUST_CHECK struct error *scan_end(struct scan *scan);
bool scan_refill(struct scan *scan);

#define scan_each(name, scan) for (const struct record *name; ((name) = scan_next(scan));)

bool scan_passes_filter(struct scan *scan, const struct record *record);

/* Whether the filter lets a record through. --image and --symbol are left to the caller. */
static inline bool scan_wants(struct scan *scan, const struct record *record) {
    return scan->run->wants_all || scan_passes_filter(scan, record);
}

/* A record that comes so many after the current one, or else the current one: for a caller that
 * would otherwise wait for its tables by stack. */
static inline const struct record *scan_peek(const struct scan *scan, size_t distance) {
    size_t at = scan->next - 1;
    return &scan->batch->records
                .at[at + distance < scan->batch->records.count ? at + distance : at];
}

/* For a caller that will ask for the symbol and the match of each record's stack. */
static inline void scan_fetch_symbols(const struct scan *scan) {
    const struct dict *dict = scan->run->dict;
    prefetch(&dict->stacks.at[scan_peek(scan, 2 * SCAN_AHEAD)->stack]);
    stack_id stack = scan_peek(scan, SCAN_AHEAD)->stack;
    prefetch(&dict_stack_frame(dict, stack)->symbol);
    prefetch(&scan->run->stack_match[stack]);
}

static inline __attribute__((always_inline)) const struct record *scan_next(struct scan *scan) {
    do {
        while (scan->batch && scan->next < scan->batch->records.count) {
            const struct record *record = &scan->batch->records.at[scan->next++];
            prefetch(scan_peek(scan, 5 * SCAN_AHEAD)); /* another CPU may have written it */
            if (scan->query.kinds & KIND(record->kind) &&
                (scan->unfiltered || scan_wants(scan, record)))
                return record;
        }
    } while (scan_refill(scan));
    return NULL;
}
