/* Whether two sampled quantities differ by more than chance.
 *
 * Samples are taken as a Poisson process. When their weights differ, a sum is as uncertain as one
 * of fewer, equal samples, each of weight sum(w^2) / sum(w): its grain. */
#pragma once
#include "analysis/query/scan.h"

struct measure {
    uint64_t samples, weight;
    double squares; /* of the samples' weights, summed */
};

static inline void measure_add(struct measure *measure, const struct record *sample) {
    measure->samples += sample->count;
    measure->weight += sample->weight;
    measure->squares += (double)sample->weight * (double)sample->weight / MAX(sample->count, 1);
}

static inline void measure_merge(struct measure *sum, struct measure part) {
    sum->samples += part.samples;
    sum->weight += part.weight;
    sum->squares += part.squares;
}

/* A pass over the samples for measure_add. It folds them only if that hides no spread. */
struct scan measure_scan(struct run *run);

struct estimate {
    double value, grain;
};

/* `part` times `scale`. Its grain is no finer than that of `whole`, since a few samples say little
 * about the weights that could have come. */
struct estimate estimate_of(struct measure part, struct measure whole, double scale);
/* The chance of so large a difference between two estimates of one value (a likelihood ratio
 * test, which holds for small counts too). */
double significance_chance(struct estimate a, struct estimate b);
/* The chance that a normal variable lies `z` deviations or more from its mean. */
double significance_of_z(double z);

/* Among `tests` comparisons of equal things, this is true for any at all once in a hundred. */
static inline bool significance_holds(double chance, size_t tests) {
    return chance * (double)tests < 0.01;
}
