/* gaps THREADS SECONDS: each thread spins on the clock, and adds up the moments in which it did not
 * run. Prints their mean percentage of the time: of brief gaps, such as interrupts, and of longer
 * ones, such as another program's turns. Unlike a job's length, that hardly depends on the
 * machine's speed. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    SHORTEST_GAP_NS = 1000,
    LONGEST_BRIEF_GAP_NS = 200000,
};

struct spinner {
    pthread_t thread;
    uint64_t length_ns, brief_ns, long_ns;
};

static uint64_t now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void *spin(void *context) {
    struct spinner *spinner = context;
    for (uint64_t last_ns = now_ns(), end_ns = last_ns + spinner->length_ns; last_ns < end_ns;) {
        uint64_t gap_ns = now_ns() - last_ns;
        if (gap_ns >= SHORTEST_GAP_NS)
            *(gap_ns <= LONGEST_BRIEF_GAP_NS ? &spinner->brief_ns : &spinner->long_ns) += gap_ns;
        last_ns += gap_ns;
    }
    return NULL;
}

int main(int argc, char **argv) {
    if (argc != 3)
        return EXIT_FAILURE;
    long count = strtol(argv[1], NULL, 10);
    double length_ns = 1e9 * strtod(argv[2], NULL), brief = 0, longer = 0;
    struct spinner *spinners = calloc(count, sizeof *spinners);
    for (long i = 0; i < count; i++) {
        spinners[i].length_ns = (uint64_t)length_ns;
        if (pthread_create(&spinners[i].thread, NULL, spin, &spinners[i]))
            exit(EXIT_FAILURE);
    }
    for (long i = 0; i < count; i++) {
        pthread_join(spinners[i].thread, NULL);
        brief += 100 * (double)spinners[i].brief_ns / length_ns / (double)count;
        longer += 100 * (double)spinners[i].long_ns / length_ns / (double)count;
    }
    printf("{\"brief\": %f, \"longer\": %f}\n", brief, longer);
    free(spinners);
}
