/* What `record --mpi` counted, summed over the ranks that the filter chooses. */
#pragma once
#include "analysis/query/run.h"

enum {
    MPI_SIZE_CLASSES = 45, /* by the number of bits in a message's size */
};

struct mpi_total {
    struct {
        uint32_t call; /* in `names` */
        frame_id site; /* 0 in a call's total, and for a site that is not known */
    } key;
    uint64_t count, sent_bytes, received_bytes;
    uint64_t sizes[MPI_SIZE_CLASSES];
};

struct mpi_pair {
    struct {
        uint32_t from, to;
    } key;
    uint64_t messages, bytes;
};

typedef MAP(struct mpi_total) mpi_totals;

/* All zeroes is empty. */
struct mpi_traffic {
    struct strtab names;
    mpi_totals calls, sites;
    MAP(struct mpi_pair) pairs;
    uint32_t rank_count; /* above every rank of the run and of the pairs */
};

/* Call mpi_traffic_deinit afterwards, also on failure. */
MUST_CHECK struct error *mpi_traffic_collect(struct run *run, struct mpi_traffic *ret);
void mpi_traffic_deinit(struct mpi_traffic *traffic);
