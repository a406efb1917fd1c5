/* What changed between two runs, in absolute cost, largest change first. */
#pragma once
#include "analysis/diff/changes.h"

#define DIFF_LEAST_CHANGE_PERCENT 10.0
#define DIFF_LEAST_SHARE_PERCENT 1.0

/* A change is significant when it is beyond chance and reaches both least sizes. */
struct diff_options {
    struct comparison comparison;
    double least_change_percent; /* of the row's own old cost */
    double least_share_percent;  /* of the old total; not for spans */
    double limit_percent;        /* the growth that must not go unseen; 0 for any */
};

/* The worst significant growth, as a percentage of the old total or of a span's own old time. */
struct regression {
    double percent;    /* 0 if there is none */
    const char *name;  /* borrowed from the report */
    const char *doubt; /* likewise: why the comparison is not sound; or NULL */
};

/* Describes the runs in `report`, and adds the tables "total" and "rows". */
MUST_CHECK struct error *diff_build(struct run *const runs[2], const struct diff_options *diff,
                                    const struct view_options *options, struct report *report,
                                    struct regression *ret);
