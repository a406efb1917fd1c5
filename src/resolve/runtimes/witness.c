#include "resolve/runtimes/witness.h"

#include <errno.h>

#include "base/clock.h"
#include "resolve/runtimes/remote.h"

/* What no sample has met for this long is not what the next one met. */
#define IN_USE_NS (NS_PER_S / 4)

void witness_deinit(struct witness *witness) {
    vec_free(&witness->bytes);
}

bool witness_read(struct witness *witness, int32_t pid, uint64_t addr, void *ret, size_t size) {
    if (!witness->count)
        witness->checked_ns = clock_ns(CLOCK_MONOTONIC);
    if (witness->count == WITNESS_PARTS || !size || !remote_read(pid, addr, ret, size))
        return false;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process */
    witness->parts[witness->count++] = (struct iovec){(void *)addr, size};
    vec_extend(&witness->bytes, witness->bytes.count + size);
    memcpy(witness->bytes.at + witness->bytes.count - size, ret, size);
    return true;
}

bool witness_holds(struct witness *witness, int32_t pid, uint64_t time_ns) {
    if (time_ns <= witness->checked_ns)
        return true;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    size_t size = witness->bytes.count;
    AUTO_FREE uint8_t *bytes = xmalloc(size);
    ssize_t got =
        process_vm_readv(pid, &(struct iovec){bytes, size}, 1, witness->parts, witness->count, 0);
    witness->has_ended = got < 0 && errno == ESRCH;
    bool holds =
        witness->has_ended || ((size_t)got == size && !memcmp(bytes, witness->bytes.at, size));
    if (holds)
        witness->checked_ns = now_ns;
    return holds;
}

void witness_outlive(struct witness *witness) {
    witness->checked_ns = clock_ns(CLOCK_MONOTONIC);
}

void witness_succeed(struct witness *witness, const struct witness *old, uint64_t time_ns) {
    if (time_ns < old->checked_ns + IN_USE_NS)
        witness->doubted_ns = clock_ns(CLOCK_MONOTONIC);
}
