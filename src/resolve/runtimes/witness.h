/* What is read from a running process is read after the sample that asks for it, and is then kept
 * for later ones. A witness holds the bytes that identify such a thing, so that one system call can
 * tell whether its memory has been put to another use. */
#pragma once
#include <stdbool.h>
#include <sys/uio.h>

#include "base/vec.h"

enum {
    WITNESS_PARTS = 10
};

/* All zeroes has seen nothing. */
struct witness {
    struct iovec parts[WITNESS_PARTS];
    size_t count;
    VEC(uint8_t) bytes;
    uint64_t checked_ns; /* on CLOCK_MONOTONIC: the bytes were still there */
    uint64_t doubted_ns; /* samples up to this time may be of what was there before */
    bool has_ended;      /* the process had, at the last check */
};

void witness_deinit(struct witness *witness);

/* As remote_read, and keeps the bytes. */
bool witness_read(struct witness *witness, int32_t pid, uint64_t addr, void *ret, size_t size);
/* Whether the thing was still there at `time_ns`. Once the process has ended, it is taken to be. */
bool witness_holds(struct witness *witness, int32_t pid, uint64_t time_ns);
/* The thing is gone, and nothing has taken its place, so the samples so far are still of it. */
void witness_outlive(struct witness *witness);
/* The thing has taken the place of `old` at some unknown moment since that was checked. */
void witness_succeed(struct witness *witness, const struct witness *old, uint64_t time_ns);

static inline bool witness_is_in_doubt(const struct witness *witness, uint64_t time_ns) {
    return time_ns <= witness->doubted_ns;
}
