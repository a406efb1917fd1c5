#include "base/alloc.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

void alloc_failed(void) {
    fputs("sonde: out of memory\n", stderr);
    abort();
}

static void *checked(void *memory) {
    if (!memory)
        alloc_failed();
    return memory;
}

void *xmalloc(size_t size) {
    return checked(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size) {
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *xreallocarray(void *memory, size_t count, size_t size) {
    char *grown = checked(reallocarray(memory, count ? count : 1, size ? size : 1));
    /* From its page's start to its end, or else the kernel would split the mapping, and the next
     * growth would copy it. */
    size_t lead = (uintptr_t)grown % (size_t)getpagesize();
    if (count * size >= 2 * HUGE_PAGE_BYTES)
        madvise(grown - lead, lead + count * size, MADV_HUGEPAGE);
    return grown;
}

void *xmalloc_huge(size_t size) {
    void *memory = checked(aligned_alloc(HUGE_PAGE_BYTES, size));
    madvise(memory, size, MADV_HUGEPAGE);
    return memory;
}

void *xmemdup(const void *bytes, size_t size) {
    void *copy = xmalloc(size);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *xstrdup(const char *text) {
    return checked(strdup(text));
}

char *xstrndup(const char *text, size_t length) {
    return checked(strndup(text, length));
}

char *xvasprintf(const char *format, va_list arguments) {
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        alloc_failed();
    return text;
}

char *xasprintf(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    return text;
}
