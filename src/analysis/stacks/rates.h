/* Figures that two hardware events give together: instructions per cycle and miss rates. */
#pragma once
#include "analysis/query/series.h"

/* With fewer samples below the line, a rate's sampling error passes 30 %. */
enum {
    RATE_LEAST_SAMPLES = 10,
};

struct rate {
    const char *key, *title;
    double factor;
    size_t above, below; /* the series that are divided */
};

typedef VEC(struct rate) rate_list;

/* Appends each rate whose two events were recorded in one run with the same privilege levels. */
void rates_find(const struct series_set *set, rate_list *ret);
/* Of `tallies`, one for each series, scaled for multiplexing. NaN when the samples are too few. */
double rate_value(const struct rate *rate, const struct series_set *set,
                  const struct tally *tallies);
