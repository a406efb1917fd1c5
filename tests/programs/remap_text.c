/* Puts anonymous memory in place of a page of its own text, and runs there.
 * Arguments: `copy`, or `other` for different code; and for how many seconds. With -DLIBRARY it is
 * a library that does so as it is loaded. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

#define PAGE_LIMIT 65536
#define MOVED __attribute__((noinline, section("moved"), aligned(PAGE_LIMIT)))

static MOVED void moved_work(long count) {
    for (volatile long i = 0; i < count; i++)
        ;
}

/* Keeps other code out of the page. */
static MOVED __attribute__((used)) void next_page(void) {
}

static __attribute__((noinline)) void other_work(long count) {
    while (count--)
        __asm__ volatile("");
}

#ifdef LIBRARY
#define main __attribute__((constructor)) on_load
#endif

int main(int argc, char **argv) {
    static char copy[PAGE_LIMIT];
    char *text = (char *)moved_work;
    if (argc < 3)
        return EXIT_FAILURE;
    if (!strcmp(argv[1], "copy"))
        memcpy(copy, text, sizeof copy);
    else
        memcpy(copy, (const void *)other_work, 256);
    if (mmap(text, sizeof copy, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
             0) != text)
        return EXIT_FAILURE;
    memcpy(text, copy, sizeof copy);
    __builtin___clear_cache(text, text + sizeof copy);
    if (mprotect(text, sizeof copy, PROT_READ | PROT_EXEC) || puts("moved") < 0 || fflush(stdout))
        return EXIT_FAILURE;
    void (*volatile work)(long) = moved_work;
    while (cpu_seconds() < strtod(argv[2], NULL))
        work(1000000);
    return EXIT_SUCCESS;
}
