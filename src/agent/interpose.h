/* What an agent needs to stand in front of a library's functions without being noticed. */
#pragma once
#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>

#define EXPORTED __attribute__((visibility("default")))
/* A preloaded library has room in every thread's own block, so these cost no call. */
#define PER_THREAD _Thread_local __attribute__((tls_model("initial-exec")))

static inline void restore_errno(const int *saved) {
    errno = *saved;
}

/* Puts errno back when the scope ends. */
#define KEEP_ERRNO __attribute__((cleanup(restore_errno), unused)) const int kept_errno = errno

/* The function that the program would have called, found on first use; or else `otherwise`. */
#define NEXT_OR(name, otherwise)                                                                   \
    ({                                                                                             \
        static void *known;                                                                        \
        void *found = __atomic_load_n(&known, __ATOMIC_RELAXED);                                   \
        (__typeof__(&name))(__builtin_expect(!found, 0) ? interpose_find(&known, #name, otherwise) \
                                                        : found);                                  \
    })
#define NEXT(name) NEXT_OR(name, NULL)

__attribute__((cold, noinline, unused)) static void *interpose_find(void **known, const char *name,
                                                                    void *otherwise) {
    KEEP_ERRNO;
    void *found = dlsym(RTLD_NEXT, name);
    if (!found)
        dlerror();
    __atomic_store_n(known, found ? found : otherwise, __ATOMIC_RELAXED);
    return found ? found : otherwise;
}

/* The same as the library with the address `code` sees it, for one that was loaded into a scope of
 * its own, as Python's modules are. That library then stays loaded. */
__attribute__((cold, unused)) static void *interpose_find_near(const char *name, const void *code) {
    KEEP_ERRNO;
    Dl_info object;
    void *scope = dladdr(code, &object) ? dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *found = scope ? dlsym(scope, name) : NULL;
    if (!found)
        dlerror();
    return found;
}
