#include "analysis/query/significance.h"

#include <math.h>

struct scan measure_scan(struct run *run) {
    bool weights_vary = false;
    vec_each (id, &run->events)
        weights_vary |= event_weights_vary(&run->dict->events.at[*id]);
    return scan_begin(run, KIND(RECORD_SAMPLE), weights_vary ? 0 : SCAN_FOLD);
}

static double grain_of(struct measure measure) {
    return measure.weight ? measure.squares / (double)measure.weight : 0;
}

struct estimate estimate_of(struct measure part, struct measure whole, double scale) {
    return (struct estimate){(double)part.weight * scale,
                             fmax(grain_of(part), grain_of(whole)) * scale};
}

/* Half the Poisson deviance of seeing `seen` where `expected` was due, less terms that cancel. */
static double surprise(double seen, double expected) {
    return seen > 0 ? seen * log(seen / expected) : 0;
}

double significance_chance(struct estimate a, struct estimate b) {
    if (a.grain <= 0 && b.grain <= 0)
        return 1;
    double grain_a = a.grain > 0 ? a.grain : b.grain, grain_b = b.grain > 0 ? b.grain : a.grain;
    double count_a = a.value / grain_a, count_b = b.value / grain_b;
    double common = (count_a + count_b) / (1 / grain_a + 1 / grain_b);
    double deviance = surprise(count_a, common / grain_a) + surprise(count_b, common / grain_b);
    return significance_of_z(sqrt(2 * fmax(deviance, 0)));
}

double significance_of_z(double z) {
    return erfc(fabs(z) / M_SQRT2);
}
