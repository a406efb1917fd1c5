/* The C library's allocator, as any library may supply it. Fortran's `allocate` calls malloc. */
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "agent/channel.h"
#include "agent/heap/allocate.h"

/* From C23 and jemalloc. A program may test for these and use them if they are there, so ours must
 * work with an allocator that lacks them. */
EXPORTED void free_sized(void *block, size_t size);
EXPORTED void free_aligned_sized(void *block, size_t alignment, size_t size);
EXPORTED void *mallocx(size_t size, int flags);
EXPORTED void *rallocx(void *block, size_t size, int flags);
EXPORTED void dallocx(void *block, int flags);
EXPORTED void sdallocx(void *block, size_t size, int flags);

enum {
    MALLOCX_ALIGNMENT = 0x3f, /* its logarithm */
    MALLOCX_ZERO = 0x40,
};

EXPORTED void *malloc(size_t size) {
    RETURN_ALLOCATION(size, NEXT(malloc)(size));
}

/* dlsym itself may call free, and before glibc 2.34 calloc. It copes if those calls do nothing. */
static void *find_once(void **known, const char *name) {
    static PER_THREAD volatile bool is_looking;
    void *next = __atomic_load_n(known, __ATOMIC_RELAXED);
    if (__builtin_expect(next || is_looking, 1))
        return next;
    is_looking = true;
    next = interpose_find(known, name, NULL);
    is_looking = false;
    return next;
}

static __attribute__((noinline)) void free_slowly(void *block, void **known) {
    blocks_release(block);
    __typeof__(&free) next = find_once(known, "free");
    if (next)
        next(block);
}

EXPORTED void free(void *block) {
    static void *known;
    __typeof__(&free) next = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (next && !blocks_may_hold(block))
        next(block);
    else if (block)
        free_slowly(block, &known);
}

static void *next_calloc(size_t count, size_t size) {
    static void *known;
    __typeof__(&calloc) next = find_once(&known, "calloc");
    return next ? next(count, size) : NULL;
}

EXPORTED void *calloc(size_t count, size_t size) {
    RETURN_ALLOCATION(count * size, next_calloc(count, size));
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size) {
    RETURN_ALLOCATION(size, NEXT(aligned_alloc)(alignment, size));
}

EXPORTED void *memalign(size_t alignment, size_t size) {
    RETURN_ALLOCATION(size, NEXT(memalign)(alignment, size));
}

EXPORTED void *valloc(size_t size) {
    RETURN_ALLOCATION(size, NEXT(valloc)(size));
}

EXPORTED void *pvalloc(size_t size) {
    RETURN_ALLOCATION(size, NEXT(pvalloc)(size));
}

EXPORTED int posix_memalign(void **ret, size_t alignment, size_t size) {
    if (sampler_passes(size))
        return NEXT(posix_memalign)(ret, alignment, size);
    uint32_t thinning = sampler_choose(size, __builtin_return_address(0));
    int failure = NEXT(posix_memalign)(ret, alignment, size);
    sampler_record(failure ? NULL : *ret, size, thinning);
    return failure;
}

/* The old block ends and a new one begins, unless the call fails. */
#define RETURN_RESIZED(block, size, call)                                                          \
    do {                                                                                           \
        uint32_t ticket = blocks_may_hold(block) ? blocks_take(block) : 0;                         \
        if (!ticket)                                                                               \
            RETURN_ALLOCATION(size, call);                                                         \
        uint32_t chosen =                                                                          \
            sampler_passes(size) ? 0 : sampler_choose(size, __builtin_return_address(0));          \
        void *resized = call;                                                                      \
        if (resized || !(size))                                                                    \
            channel_send_ticket(ticket);                                                           \
        else                                                                                       \
            blocks_add(block, ticket);                                                             \
        sampler_record(resized, size, chosen);                                                     \
        return resized;                                                                            \
    } while (0)

EXPORTED void *realloc(void *block, size_t size) {
    RETURN_RESIZED(block, size, NEXT(realloc)(block, size));
}

EXPORTED void *reallocarray(void *block, size_t count, size_t size) {
    if (!__builtin_mul_overflow(count, size, &size))
        return realloc(block, size);
    errno = ENOMEM;
    return NULL;
}

EXPORTED void free_sized(void *block, size_t size) {
    (void)size;
    free(block);
}

EXPORTED void free_aligned_sized(void *block, size_t alignment, size_t size) {
    (void)alignment;
    free_sized(block, size);
}

static void *plain_mallocx(size_t size, int flags) {
    void *block = NEXT(memalign)((size_t)1 << (flags & MALLOCX_ALIGNMENT), size);
    return block && flags & MALLOCX_ZERO ? memset(block, 0, size) : block;
}

static void *plain_rallocx(void *block, size_t size, int flags) {
    size_t old_size = malloc_usable_size(block);
    void *resized = plain_mallocx(size, flags);
    if (resized) {
        memcpy(resized, block, size < old_size ? size : old_size);
        NEXT(free)(block);
    }
    return resized;
}

static void plain_dallocx(void *block, int flags) {
    (void)flags;
    NEXT(free)(block);
}

EXPORTED void *mallocx(size_t size, int flags) {
    RETURN_ALLOCATION(size, NEXT_OR(mallocx, plain_mallocx)(size, flags));
}

EXPORTED void *rallocx(void *block, size_t size, int flags) {
    RETURN_RESIZED(block, size, NEXT_OR(rallocx, plain_rallocx)(block, size, flags));
}

EXPORTED void dallocx(void *block, int flags) {
    note_release(block);
    NEXT_OR(dallocx, plain_dallocx)(block, flags);
}

EXPORTED void sdallocx(void *block, size_t size, int flags) {
    (void)size;
    dallocx(block, flags);
}

/* A malloc in the program itself comes before that of any preloaded library. */
__attribute__((constructor)) static void check_that_calls_arrive(void) {
    KEEP_ERRNO;
    __typeof__(&malloc) first_malloc = dlsym(RTLD_DEFAULT, "malloc");
    __typeof__(&free) first_free = dlsym(RTLD_DEFAULT, "free");
    sampler = (struct sampler){.is_starting = true};
    first_free(first_malloc(1));
    sampler.is_starting = false;
    if (!sampler.was_asked)
        channel_warn("has an allocator linked into the program itself, so only its mappings are "
                     "seen; link the allocator as a shared library");
}
