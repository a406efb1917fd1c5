/* The program's MPI library, without its header. Open MPI's handles are pointers and MPICH's are
 * ints, but either takes one word as an argument, so only their constants and sizes differ. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uintptr_t word;

struct mpi_abi {
    size_t handle_size, status_size;
    word status_ignore, in_place;
    int proc_null, cartesian, graph;
    word world, byte;
};

enum {
    STATUS_WORDS = 3, /* room for either's */
};

extern struct mpi_library {
    const struct mpi_abi *abi; /* NULL if this is no MPI that we know */
    bool is_serial;            /* only one thread is in MPI at a time */
    int rank, rank_count;      /* in the world; the count is 0 until MPI_Init has returned */
} library;

/* Looks at the library that has this function, unless it has looked before. */
void library_identify(const void *function);
/* Call it when MPI_Init has returned. */
void library_learn_world(void);
/* Call it when a communicator is freed, since its handle may be used again. */
void library_forget_communicators(void);

/* These do nothing while only one thread can be in MPI. */
void library_lock(void);
void library_unlock(void);

static inline word library_handle(word value) {
    return library.abi->handle_size == sizeof(word) ? value : (uint32_t)value;
}

static inline word library_handle_at(word array, size_t index) {
    return library.abi->handle_size == sizeof(word) ? ((const word *)array)[index]
                                                    : ((const uint32_t *)array)[index];
}

/* The arguments are those of a call that has succeeded. */
uint64_t library_bytes(int64_t count, word type);
uint64_t library_arrived_bytes(word status);
bool library_was_cancelled(word status);
int library_rank(word communicator);
int library_size(word communicator);
/* Those that a rank sends to: for an intercommunicator, the other group. */
int library_peer_count(word communicator);
int library_neighbor_count(word communicator);
/* Negative for a peer outside the world, such as a spawned process. */
int library_world_rank(word communicator, int peer);
