/* The program's own anonymous mappings. An allocator's are left out, as its blocks are counted:
 * the C library's never come this way, and another's are known by their caller. Mappings are few
 * and dear, so each is recorded. */
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "agent/channel.h"
#include "agent/heap/sampler.h"

enum {
    SMALLEST_MAPPING = 64 << 10,
    PIECES = 1 << 16, /* as many mappings as Linux usually allows */
};

/* Unmapping the middle of a mapping leaves two pieces with one ticket. */
static struct table {
    bool is_locked;
    uint32_t count;
    struct piece {
        uintptr_t start, end;
        uint32_t ticket;
    } pieces[PIECES];
} * table;

static PER_THREAD volatile bool is_locking;

/* The lock is held across the system call, or another thread could get the addresses before they
 * are forgotten here. False if there is nothing to look at, or a signal came while it was held. */
static bool lock(void) {
    if (!__atomic_load_n(&table, __ATOMIC_ACQUIRE) || is_locking)
        return false;
    is_locking = true;
    while (__atomic_test_and_set(&table->is_locked, __ATOMIC_ACQUIRE))
        channel_pause();
    return true;
}

static void unlock(void) {
    __atomic_clear(&table->is_locked, __ATOMIC_RELEASE);
    is_locking = false;
}

static uintptr_t end_of(const void *start, size_t size) {
    return (uintptr_t)start + roundup(size, (size_t)getpagesize());
}

static void drop_mapping(uint32_t ticket) {
    for (uint32_t i = table->count; i--;)
        if (table->pieces[i].ticket == ticket)
            table->pieces[i] = table->pieces[--table->count];
    channel_send_ticket(ticket);
}

static bool has_piece(uint32_t ticket) {
    for (uint32_t i = 0; i < table->count; i++)
        if (table->pieces[i].ticket == ticket)
            return true;
    return false;
}

/* If the recorder cannot be told of a part, the whole mapping ends: that is no false leak. */
static void forget(uintptr_t start, uintptr_t end) {
    for (uint32_t i = table->count; (i = MIN(i, table->count)) && i--;) {
        struct piece piece = table->pieces[i];
        if (piece.end <= start || piece.start >= end)
            continue;
        table->pieces[i] = table->pieces[--table->count];
        if (piece.start < start)
            table->pieces[table->count++] = (struct piece){piece.start, start, piece.ticket};
        bool has_room = table->count < PIECES;
        if (piece.end > end && has_room)
            table->pieces[table->count++] = (struct piece){end, piece.end, piece.ticket};
        struct agent_allocation part = {MIN(end, piece.end) - MAX(start, piece.start),
                                        piece.ticket};
        if (!has_room || !has_piece(piece.ticket) ||
            !channel_send(AGENT_SHRINKING, &part, sizeof part, CHANNEL_WAIT))
            drop_mapping(piece.ticket);
    }
}

static void record(void *start, size_t size, const void *caller) {
    if (size < SMALLEST_MAPPING || sampler_is_allocator(caller) || !channel_get() ||
        !channel_private_memory((void **)&table, sizeof *table) || !lock())
        return;
    forget((uintptr_t)start, end_of(start, size));
    uint32_t ticket = table->count < PIECES ? sampler_send(end_of(NULL, size), 0) : 0;
    if (ticket)
        table->pieces[table->count++] =
            (struct piece){(uintptr_t)start, end_of(start, size), ticket};
    unlock();
}

/* What nobody may write is a reservation of addresses, and no memory. */
EXPORTED void *mmap(void *wish, size_t size, int protection, int flags, int fd, off_t offset) {
    void *start = NEXT(mmap)(wish, size, protection, flags, fd, offset);
    if (start == MAP_FAILED)
        return start;
    if (flags & MAP_FIXED && lock()) {
        forget((uintptr_t)start, end_of(start, size));
        unlock();
    }
    if (flags & MAP_ANONYMOUS && protection & PROT_WRITE)
        record(start, size, __builtin_return_address(0));
    return start;
}

EXPORTED void *mmap64(void *wish, size_t size, int protection, int flags, int fd, off_t offset)
    __attribute__((alias("mmap")));

EXPORTED int munmap(void *start, size_t size) {
    __typeof__(&munmap) next = NEXT(munmap);
    if (!lock())
        return next(start, size);
    int failure = next(start, size);
    if (!failure)
        forget((uintptr_t)start, end_of(start, size));
    unlock();
    return failure;
}

static bool holds(uintptr_t address) {
    for (uint32_t i = 0; i < table->count; i++)
        if (address >= table->pieces[i].start && address < table->pieces[i].end)
            return true;
    return false;
}

EXPORTED void *mremap(void *old, size_t old_size, size_t size, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    void *wish = flags & ~MREMAP_MAYMOVE ? va_arg(rest, void *) : NULL;
    va_end(rest);
    __typeof__(&mremap) next = NEXT(mremap);
    if (!lock())
        return next(old, old_size, size, flags, wish);
    void *start = next(old, old_size, size, flags, wish);
    bool was_ours = start != MAP_FAILED && holds((uintptr_t)old);
    if (was_ours)
        forget((uintptr_t)old, end_of(old, old_size));
    unlock();
    if (was_ours)
        record(start, size, __builtin_return_address(0));
    return start;
}
