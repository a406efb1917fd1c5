/* The costs of two runs, matched by name: what a diff is made of. */
#pragma once
#include "analysis/query/options.h"

enum diff_grain {
    DIFF_BY_FUNCTION,
    DIFF_BY_IMAGE,
    DIFF_BY_CATEGORY,
    DIFF_BY_SPAN,
};

struct comparison {
    enum diff_grain grain;
    bool inclusive;        /* a function or image costs what it calls too */
    const event_id *event; /* of the old run; NULL for its main one */
};

/* Arrays of two are by run: old, then new. */
struct change {
    const char *image, *name; /* an image has no name; a category or span has no image */
    double cost[2];           /* the event's total, scaled if multiplexed; or a span's time */
    uint64_t count[2];        /* samples, or finished spans */
    uint64_t median_ns[2];    /* of spans */
    bool beyond_chance;
};

struct changes {
    VEC(struct change) rows;
    struct change total; /* of the rows, each sample once; none for spans, which nest */
    struct event event;  /* says how costs are shown */
    const char *event_name;
    event_id events[2];
    struct strtab strings;
};

/* Starts from all zeroes, and needs changes_deinit also on failure. Remarks go to `report`. */
MUST_CHECK struct error *changes_find(struct changes *changes, struct run *const runs[2],
                                      struct comparison comparison,
                                      const struct view_options *options, struct report *report);
void changes_deinit(struct changes *changes);
