/* The hottest line has many instructions, the hottest instruction is on another line, and a third
 * line has the page faults. */
#include <sys/mman.h>

#include "spin.h"

#define FOUR(step) step, step, step, step

enum {
    PAGES = 2000,
    PAGE_BYTES = 4096
};

static volatile double sink = 1;

static __attribute__((noinline)) void work(volatile char *pages, int count) {
    for (int i = 0; i < count; i++)
        pages[(long)i * PAGE_BYTES] = 1; /* the faulting line */
    double x = sink, y = sink + 1;
    for (int i = 0; i < 100000; i++) {
        x = y / x;                   /* one slow instruction */
        FOUR(FOUR(x = x * y + 1.0)); /* the hottest line */
    }
    sink = x > 0;
}

int main(void) {
    char *pages = mmap(NULL, (long)PAGES * PAGE_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int count = PAGES; cpu_seconds() < 0.3; count = 0)
        work(pages, count);
    return 0;
}
