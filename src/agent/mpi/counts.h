/* What a rank has called and sent. The counters lie in the memory that the recorder reads, so they
 * are exact up to the moment at which the rank is killed, and take no more room with time. */
#pragma once
#include "agent/messages.h"
#include "agent/mpi/library.h"

/* The AGENT_MPI_SITE_COUNTERS of this call at this place. `name` is static. */
uint64_t *counts_of_site(const char *name, const void *caller);

static inline void counts_add(uint64_t *counter, uint64_t amount) {
    if (library.is_serial)
        __atomic_store_n(counter, __atomic_load_n(counter, __ATOMIC_RELAXED) + amount,
                         __ATOMIC_RELAXED);
    else
        __atomic_add_fetch(counter, amount, __ATOMIC_RELAXED);
}

/* `way` is AGENT_MPI_SENT or AGENT_MPI_RECEIVED. */
static inline void counts_add_message(uint64_t *site, enum agent_mpi_counter way, uint64_t bytes) {
    int bits = bytes ? 64 - __builtin_clzll(bytes) : 0;
    counts_add(&site[way], bytes);
    counts_add(
        &site[AGENT_MPI_SIZES + (bits < AGENT_MPI_SIZE_COUNT ? bits : AGENT_MPI_SIZE_COUNT - 1)],
        1);
}

/* Call it once the world is known. */
void counts_begin_pairs(void);
/* A `rank` outside the world is ignored. */
void counts_add_pair(int rank, uint64_t bytes);
