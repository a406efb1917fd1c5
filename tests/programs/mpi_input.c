/* Every rank computes alike; then rank 0 waits for a slow source while the others wait for it. */
#include <mpi.h>
#include <stdio.h>
#include <time.h>

static volatile long sink;

__attribute__((noipa)) static void compute(void) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;)
        for (int i = 0; i < 100000; i++)
            sink++;
}

__attribute__((noipa)) static void read_input(void) {
    FILE *source = popen("sleep 0.5; echo", "r"); // NOLINT(cert-env33-c): a fixed command
    sink = fgetc(source);
    sink = pclose(source);
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 3; step++) {
        compute();
        if (rank == 0)
            read_input();
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
