/* A run as a row of phases, and what even work or free runtimes would gain.
 *
 * The run's time is modelled as the sum of: each phase's critical work; the work outside OpenMP
 * regions, which stays serial; the runtimes' own cost; and the time for which a blocked thread held
 * the others up. Each speed-up takes one part away. */
#pragma once
#include "analysis/parallel/balance.h"
#include "analysis/parallel/phase.h"

struct phases {
    /* Longest first. A region's figures are the means of the processes. An MPI phase's work
     * includes the time of the regions in it. */
    phase_list list;
    /* Whether the phases account for the workers' time. If not, the figures below are not set. */
    bool explain_run;
    double seconds;
    bool is_crowded; /* the workers often waited for a CPU */
    double perfect_runtimes, perfect_balance;
    const char *doubt; /* why those two are NaN; else NULL */
};

/* Borrowed from the run. A balance without workers has none. */
MUST_CHECK struct error *phases_of(struct run *run, const struct category_rules *rules,
                                   enum attribution attribution, const struct breakdown *breakdown,
                                   const struct balance *balance, const struct phases **ret);
/* Notes what weakens the speed-ups. */
void phases_describe(const struct phases *phases, struct report *report);

/* The speed-up of the run if only this phase were even; NaN if it is not known. */
double phases_gain(const struct phases *phases, const struct phase *phase);
