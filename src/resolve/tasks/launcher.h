/* What a cluster's launcher tells a process about its place in the job, through the environment:
 * Open MPI, MPICH and Intel MPI (Hydra), MVAPICH, Cray's PALS, Flux, PMIx and Slurm. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct launcher {
    int32_t rank;
    uint32_t rank_count, local_count; /* in the job, and on this node; 0 if not told */
};

/* False when `environment` is not that of a rank. */
bool launcher_detect(char *const *environment, struct launcher *ret);
/* The rank in the environment of a running process, or `otherwise`. */
int32_t launcher_rank_of(int32_t pid, int32_t otherwise);

/* A short id that all ranks of this process's job share, to be freed; NULL if there is none. */
char *launcher_job(void);
