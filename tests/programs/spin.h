/* Burning a known amount of CPU time, by the thread's own clock. */
#pragma once
#include <time.h>

static inline double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Inlined, so that the time is the caller's own. Returns the seconds that it really took. */
static inline __attribute__((always_inline)) double spin(double seconds) {
    double start = cpu_seconds(), used;
    do
        for (volatile int i = 0; i < 200000; i++)
            ;
    while ((used = cpu_seconds() - start) < seconds);
    return used;
}
