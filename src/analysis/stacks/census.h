/* How much of each event lies in stacks that are whole, guessed or unnamed. The shares are of
 * weight, as those of rows are, and come from the profile alone: any event with stacks has them. */
#pragma once
#include "analysis/query/run.h"

enum census_share {
    SHARE_WHOLE,  /* the stack reaches its thread's start */
    SHARE_PROVEN, /* whole, and no frame is a guess */
    SHARE_CUT,
    SHARE_GUESSED, /* some frame is a guess */
    SHARE_UNNAMED, /* the sampled function is not known */
    SHARE_UNNAMED_JIT,
    SHARE_COUNT,
};

struct census {
    struct tally all;
    uint64_t weights[SHARE_COUNT];
    double squares; /* of the samples' weights, taken as equal within a stack */
};

/* By event id, of the samples that the filter chose; the caller frees it. Needs profile_of. */
struct census *census_take(const struct run *run);

static inline double census_percent(const struct census *census, enum census_share share) {
    return percent_of(census->weights[share], census->all.weight);
}

/* Half the 95 % confidence interval of a share of 10 %, in points; NaN without samples. */
double census_error_points(const struct census *census);
