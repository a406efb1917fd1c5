/* Spends its time where the first argument says. HOT is the name of its own hot function, so that
 * two builds can have different functions at one address. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "spin.h"

#ifndef HOT
#define HOT own_work
#endif

double library_work(double seconds);
double library_chosen(double seconds);

static const double seconds = 0.15;
static char text[1 << 16];
static volatile size_t sink;

static __attribute__((noinline)) void HOT(void) {
    sink = (size_t)spin(seconds) + __func__[0]; /* ld leaves the symbols out of the build id */
}

static void measure_strings(void) {
    memset(text, 'x', sizeof text - 1);
    for (const char *volatile hidden = text; cpu_seconds() < seconds;)
        for (int i = 0; i < 1000; i++)
            sink = strlen(hidden);
}

static void read_clock(void) {
    struct timespec now;
    while (cpu_seconds() < seconds)
        for (int i = 0; i < 10000; i++)
            clock_gettime(CLOCK_MONOTONIC, &now);
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "";
    if (!strcmp(mode, "library"))
        sink = (size_t)(library_work(seconds) + library_chosen(seconds));
    else if (!strcmp(mode, "strlen"))
        measure_strings();
    else if (!strcmp(mode, "clock"))
        read_clock();
    else if (!strcmp(mode, "unlink") && unlink(argv[0]))
        return EXIT_FAILURE;
    else
        HOT();
    return EXIT_SUCCESS;
}
