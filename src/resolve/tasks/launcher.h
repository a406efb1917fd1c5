/* What a cluster's launcher tells a process about its place in the job, through the environment.
 * Launchers nest, and a process inherits the variables of them all; the innermost one counts. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct launcher {
    const struct launcher_dialect *dialect;
    const char *name;
    int32_t rank, local_rank; /* in the job, and on this node (-1 if not told) */
    uint32_t rank_count, local_count, node_count; /* 0 if not told */
};

/* False when `environment` is not that of a rank. `pid` is the process that has it, whose ancestors
 * show how launchers nest; or 0. */
bool launcher_detect(char *const *environment, int32_t pid, struct launcher *ret);
/* The rank in the environment of a running process, or `otherwise`. */
int32_t launcher_rank_of(int32_t pid, int32_t otherwise);

/* A short id that all ranks of this process's job share, to be freed; NULL if there is none. */
char *launcher_job(void);

/* By what this rank must divide a resource of its node, so that the parts of all ranks there add up
 * to no more than the whole. Where the launcher does not say how many there are, it assumes the
 * worst: the whole job, up to 256 ranks or one for each of the node's `cpu_count` CPUs. */
uint32_t launcher_node_sharers(const struct launcher *launcher, uint32_t cpu_count);
