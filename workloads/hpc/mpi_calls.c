/* A rank that sends itself small messages. Prints the nanoseconds that one MPI call takes. */
#include <mpi.h>
#include <stdio.h>

enum {
    ROUNDS = 300000,
    CALLS_IN_ROUND = 3,
};

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    double out = 0, in, start = MPI_Wtime();
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request request;
        MPI_Irecv(&in, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &request);
        MPI_Send(&out, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    printf("%.1f ns\n", (MPI_Wtime() - start) * 1e9 / ROUNDS / CALLS_IN_ROUND);
    MPI_Finalize();
}
