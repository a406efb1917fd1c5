/* C++'s `new` and `delete`. The standard library's call malloc and free, where the block is seen.
 * Those of jemalloc and tcmalloc do not, so there it is seen here. Each call is passed on, because
 * the program may have replaced some of the forms that the others are built on. */
#include <stdlib.h>

#include "agent/heap/allocate.h"

struct form {
    void *next;
    bool is_allocator;
};

/* A C program that loads a C++ library privately has the operators only in that library's scope. */
static void *find(struct form *known, const char *name, const void *caller) {
    void *next;
    if (!interpose_find(&next, name, NULL))
        next = interpose_find_near(name, caller);
    __atomic_store_n(&known->is_allocator, sampler_is_allocator(next), __ATOMIC_RELAXED);
    __atomic_store_n(&known->next, next, __ATOMIC_RELEASE);
    return next;
}

#define FIND(name)                                                                                 \
    static struct form known;                                                                      \
    __typeof__(&name) next = __atomic_load_n(&known.next, __ATOMIC_ACQUIRE);                       \
    if (__builtin_expect(!next, 0))                                                                \
    next = find(&known, #name, __builtin_return_address(0))

#define DEFINE_NEW(name, parameters, arguments)                                                    \
    EXPORTED void *name parameters;                                                                \
    EXPORTED void *name parameters {                                                               \
        FIND(name);                                                                                \
        if (known.is_allocator)                                                                    \
            RETURN_ALLOCATION(size, next arguments);                                               \
        sampler.outer_caller = __builtin_return_address(0);                                        \
        return next arguments;                                                                     \
    }

#define DEFINE_DELETE(name, parameters, arguments)                                                 \
    EXPORTED void name parameters;                                                                 \
    EXPORTED void name parameters {                                                                \
        FIND(name);                                                                                \
        if (known.is_allocator)                                                                    \
            note_release(block);                                                                   \
        next arguments;                                                                            \
    }

/* Further arguments are a size, an alignment or std::nothrow: one word each. */
#define DEFINE_FORMS(new, delete)                                                                  \
    DEFINE_NEW(new##m, (size_t size), (size))                                                      \
    DEFINE_NEW(new##mRKSt9nothrow_t, (size_t size, size_t a), (size, a))                           \
    DEFINE_NEW(new##mSt11align_val_t, (size_t size, size_t a), (size, a))                          \
    DEFINE_NEW(new##mSt11align_val_tRKSt9nothrow_t, (size_t size, size_t a, size_t b),             \
               (size, a, b))                                                                       \
    DEFINE_DELETE(delete##Pv, (void *block), (block))                                              \
    DEFINE_DELETE(delete##Pvm, (void *block, size_t a), (block, a))                                \
    DEFINE_DELETE(delete##PvRKSt9nothrow_t, (void *block, size_t a), (block, a))                   \
    DEFINE_DELETE(delete##PvSt11align_val_t, (void *block, size_t a), (block, a))                  \
    DEFINE_DELETE(delete##PvmSt11align_val_t, (void *block, size_t a, size_t b), (block, a, b))    \
    DEFINE_DELETE(delete##PvSt11align_val_tRKSt9nothrow_t, (void *block, size_t a, size_t b),      \
                  (block, a, b))

DEFINE_FORMS(_Znw, _Zdl)
DEFINE_FORMS(_Zna, _Zda)
