/* The MPI call that a stack is in: the outermost frame that is named like one, in any binding.
 * PMPI_Allreduce and mpi_allreduce_ are both MPI_Allreduce. */
#pragma once
#include "analysis/categories/owners.h"

/* By stack id, to be freed: an id in `names`, or 0 for none. */
uint32_t *mpi_names_by_stack(struct strtab *names, const struct dict *dict,
                             const struct owner *owners);
