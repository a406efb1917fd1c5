/* The work before each MPI call, by call site.
 *
 * The slowest rank is hardly ever sampled in the call, so its samples do not say which call its
 * work leads to. But each rank's work in a phase and its wait at the end add up to the same time.
 * So the call tree is cut into branches that hold no MPI call, and a branch goes to the site whose
 * waits it explains. Where that does not decide, the end of its round does (see rounds.h). */
#pragma once
#include "analysis/parallel/phase.h"

/* How much of a sample of work counts towards its rank's time: less than all in an OpenMP team. */
struct work_share {
    double (*of)(const struct work_share *share, const struct record *sample);
};

struct mpi_phases {
    phase_list phases;  /* the first is the work that no site was found for */
    uint32_t *of_stack; /* the phase that a stack's work or wait belongs to */
    bool has_sites;
};

/* By stack id, to be freed: whether it is in MPI_Init or MPI_Finalize. */
bool *mpi_find_start_and_end(const struct dict *dict, const struct owner *owners);

/* `leads` has a thread of each rank. Deinitialise also on failure. */
MUST_CHECK struct error *mpi_phases_init(struct mpi_phases *phases,
                                         const struct phase_samples *samples, const u32_list *leads,
                                         const struct work_share *share);
void mpi_phases_deinit(struct mpi_phases *phases);
