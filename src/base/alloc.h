/* Allocation that cannot fail, and release at the end of a scope.
 * Running out of memory prints one line and aborts. */
#pragma once
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

enum {
    HUGE_PAGE_BYTES = 2 << 20,
};

_Noreturn void alloc_failed(void);
__attribute__((returns_nonnull)) void *xmalloc(size_t size);
__attribute__((returns_nonnull)) void *xcalloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *xreallocarray(void *memory, size_t count, size_t size);
/* For a table that is read at random, or filled quickly. `size` is a multiple of HUGE_PAGE_BYTES.
 */
__attribute__((returns_nonnull)) void *xmalloc_huge(size_t size);
void *xmemdup(const void *bytes, size_t size);
char *xstrdup(const char *text);
char *xstrndup(const char *text, size_t length);
PRINTF_LIKE(1, 2) char *xasprintf(const char *format, ...);
PRINTF_LIKE(1, 0) char *xvasprintf(const char *format, va_list arguments);

/* Calls `function(&variable)` when the variable leaves its scope. */
#define AUTO(function) __attribute__((cleanup(function)))
#define AUTO_FREE AUTO(alloc_release)
#define AUTO_CLOSE AUTO(alloc_close)

static inline void alloc_release(void *pointer_to_pointer) {
    free(*(void **)pointer_to_pointer);
}

static inline void alloc_close(const int *fd) {
    if (*fd >= 0)
        close(*fd);
}
