/* Rank 0 computes four times as long as the others, which wait for it in MPI_Allreduce. Each rank
 * prints "RANK CPU_SECONDS MPI_PERCENT" by its main thread's own CPU clock.
 * Usage: mpi_uneven [ROUNDS [MICROSECONDS]], the second being the shorter work of one round. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "spin.h"

int main(int argc, char **argv) {
    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 10;
    double seconds = argc > 2 ? strtod(argv[2], NULL) / 1e6 : 0.02;
    double own = cpu_seconds(), sum = 0, total;
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (long round = 0; round < rounds; round++) {
        own += spin(rank ? seconds : 4 * seconds);
        MPI_Allreduce(&sum, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    double all = cpu_seconds();
    printf("%d %f %f\n", rank, all, 100 * (all - own) / all);
}
