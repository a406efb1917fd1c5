/* Usage: omp_uneven SERIAL FIRST OTHERS, each in milliseconds of CPU time: the work before the
 * parallel regions, and that of thread 0 and of each other thread within them. Each thread prints
 * "TID CPU_SECONDS WORK_SECONDS" by its own CPU clock. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "spin.h"

enum {
    ROUNDS = 5,
};

static _Thread_local double work_seconds;

__attribute__((noinline)) static void compute(double milliseconds) {
    work_seconds += spin(milliseconds / 1e3);
}

int main(int argc, char **argv) {
    if (argc != 4)
        return 2;
    compute(strtod(argv[1], NULL));
    for (int round = 0; round < ROUNDS; round++) {
#pragma omp parallel
        compute(strtod(argv[omp_get_thread_num() ? 3 : 2], NULL) / ROUNDS);
    }
#pragma omp parallel
    printf("%d %f %f\n", gettid(), cpu_seconds(), work_seconds);
}
