/* Where a phase is in the source: the function that opens the region or makes the MPI call. */
#pragma once
#include "analysis/parallel/phase.h"

struct phase_place {
    char *function; /* NULL if it is not known */
    image_id image;
    file_id file;
    uint32_t line; /* 0 if it is not known */
};

struct phase_place phase_place_find(const struct dict *dict, const struct phase *phase);
void phase_place_deinit(struct phase_place *place);
/* "the region in solve at grid.c:12" or "the work before MPI_Barrier in main". To be freed. */
char *phase_describe(const struct dict *dict, const struct phase *phase);
/* "ranks 0, 3 and 14 more", "thread 1234" or "ranks in turn". To be freed; NULL if none is slow. */
char *phase_describe_slow(const struct dict *dict, const struct phase *phase);
