/* Usage: phases STEPS SLOW FAST, in milliseconds of CPU time. In each step member 0 is slow in
 * fluid, and member 1 in particles. Built with -fopenmp the members are
 * threads, and else MPI ranks. It prints the seconds that the steps took. */
#include <stdio.h>
#include <stdlib.h>

#include "spin.h"

#ifdef _OPENMP
#include <omp.h>
#else
#include <mpi.h>
#endif

static double slow_seconds, fast_seconds;

/* Reads the clock more often than spin does, as a phase may be shorter than a millisecond. */
static inline __attribute__((always_inline)) void work(double seconds) {
    for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
        for (volatile int i = 0; i < 10000; i++)
            ;
}

__attribute__((noinline)) static void fluid(int member) {
    work(member == 0 ? slow_seconds : fast_seconds);
}

__attribute__((noinline)) static void particles(int member) {
    work(member == 1 ? slow_seconds : fast_seconds);
}

static double wall_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void step(void) {
#if defined _OPENMP && defined ONE_REGION
#pragma omp parallel
    {
        fluid(omp_get_thread_num());
#pragma omp barrier
        particles(omp_get_thread_num());
    }
#elif defined _OPENMP
#pragma omp parallel /* the first region */
    fluid(omp_get_thread_num());
#pragma omp parallel /* the second region */
    particles(omp_get_thread_num());
#else
    int rank, sum;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    fluid(rank);
    MPI_Barrier(MPI_COMM_WORLD);
    particles(rank);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
#endif
}

int main(int argc, char **argv) {
    if (argc != 4)
        return 2;
    slow_seconds = strtod(argv[2], NULL) / 1e3;
    fast_seconds = strtod(argv[3], NULL) / 1e3;
#ifndef _OPENMP
    MPI_Init(&argc, &argv);
#endif
    double start = wall_seconds();
    for (long steps = strtol(argv[1], NULL, 10); steps > 0; steps--)
        step();
    printf("%f\n", wall_seconds() - start);
#ifndef _OPENMP
    MPI_Finalize();
#endif
}
