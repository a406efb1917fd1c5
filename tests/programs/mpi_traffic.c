/* Three ranks that move known amounts in each way that MPI has. mpi_traffic FILE [threads] */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>

#define APART __attribute__((noipa)) static void

enum {
    RANKS = 3,
    MANY = 40,
};

static int rank, next, previous;
static char out[1 << 16], in[1 << 16];

/* Each receive has room for more than arrives. */
APART ring(void) {
    for (int round = 0; round < 10; round++) {
        MPI_Request requests[2];
        MPI_Irecv(in, 5000, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(out, 100 * (rank + 1), MPI_INT, next, 0, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
}

/* The ranks are in reverse order, and the type has gaps: 4 blocks of 2 doubles. */
APART reversed(void) {
    MPI_Comm backwards;
    MPI_Datatype strided;
    MPI_Status status;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &backwards);
    MPI_Type_vector(4, 2, 5, MPI_DOUBLE, &strided);
    MPI_Type_commit(&strided);
    if (rank == 2)
        MPI_Send(out, 3, strided, 1, 0, backwards);
    if (rank == 1)
        MPI_Recv(in, 9, strided, 0, 0, backwards, &status);
    MPI_Comm_free(&backwards);

    /* This one is likely to get the same handle. */
    MPI_Comm_split(MPI_COMM_WORLD, 0, next, &backwards);
    if (rank == 2)
        MPI_Send(out, 7, MPI_BYTE, 1, 0, backwards);
    if (rank == 0)
        MPI_Recv(in, 70, MPI_BYTE, 0, 0, backwards, MPI_STATUS_IGNORE);
    MPI_Comm_free(&backwards);
    MPI_Send(out, 1000, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
}

APART persistent(void) {
    MPI_Request requests[2];
    MPI_Recv_init(in, 900, MPI_BYTE, next, 1, MPI_COMM_WORLD, &requests[0]);
    MPI_Send_init(out, 50, MPI_BYTE, previous, 1, MPI_COMM_WORLD, &requests[1]);
    for (int round = 0; round < 4; round++) {
        MPI_Startall(2, requests);
        for (int index, i = 0; i < 2; i++)
            MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
    }
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

APART polling(void) {
    MPI_Request requests[MANY], never;
    int indexes[MANY], done = 0;
    for (int i = 0; i < MANY; i++)
        MPI_Irecv(in + 100 * i, 100, MPI_BYTE, rank, 2, MPI_COMM_WORLD, &requests[i]);
    MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
    for (int i = 0; i < MANY; i++)
        MPI_Ssend(out, i, MPI_BYTE, rank, 2, MPI_COMM_WORLD);
    while (done != MPI_UNDEFINED)
        MPI_Testsome(MANY, requests, &done, indexes, MPI_STATUSES_IGNORE);
    MPI_Irecv(in, 100, MPI_BYTE, rank, 3, MPI_COMM_WORLD, &never);
    MPI_Cancel(&never);
    MPI_Wait(&never, MPI_STATUS_IGNORE);
}

/* The first round makes these places known, and the others complete their receives there. */
APART testing(void) {
    for (volatile int round = 0; round < 3; round++) {
        MPI_Request requests[2];
        int done, index;
        MPI_Irecv(in, 100, MPI_BYTE, rank, 4, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(in + 100, 100, MPI_BYTE, rank, 5, MPI_COMM_WORLD, &requests[1]);
        MPI_Rsend(out, 11, MPI_BYTE, rank, 5, MPI_COMM_WORLD);
        while (!MPI_Testany(2, requests, &index, &done, MPI_STATUS_IGNORE) && !done)
            continue;
        MPI_Rsend(out, 22, MPI_BYTE, rank, 4, MPI_COMM_WORLD);
        while (!MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE) && !done)
            continue;
    }
}

APART collectives(void) {
    int counts[RANKS] = {1, 2, 3}, places[RANKS] = {0, 10, 20};
    int own[RANKS] = {rank + 1, rank + 1, rank + 1};
    MPI_Request request;
    MPI_Bcast(out, 10, MPI_INT, 1, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, in, 5, MPI_INT, MPI_BOR, MPI_COMM_WORLD);
    MPI_Gather(rank ? out : MPI_IN_PLACE, rank ? 6 : -1, MPI_INT, in, 6, MPI_INT, 0,
               MPI_COMM_WORLD);
    MPI_Scatterv(out, counts, places, MPI_INT, rank ? in : MPI_IN_PLACE, rank + 1, MPI_INT, 0,
                 MPI_COMM_WORLD);
    MPI_Alltoall(out, 2, MPI_INT, in, 2, MPI_INT, MPI_COMM_WORLD);
    MPI_Ialltoallv(out, counts, places, MPI_INT, in, own, places, MPI_INT, MPI_COMM_WORLD,
                   &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
}

/* The last rank's read meets the end of the file. */
APART files(const char *path) {
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, 1000 * rank, out, 250, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_read_at(file, 1000 * rank, in, 1500, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void *talk_to_self(void *tag) {
    char byte[8];
    for (int round = 0; round < 2000; round++) {
        MPI_Request requests[2];
        MPI_Irecv(byte, 8, MPI_BYTE, rank, (int)(long)tag, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(out, (int)(long)tag, MPI_BYTE, rank, (int)(long)tag, MPI_COMM_WORLD,
                  &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    return NULL;
}

int main(int argc, char **argv) {
    int level;
    MPI_Init_thread(&argc, &argv, argc > 2 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    next = (rank + 1) % RANKS;
    previous = (rank + RANKS - 1) % RANKS;
    if (argc > 2) {
        pthread_t threads[3];
        for (long i = 0; i < 3; i++)
            pthread_create(&threads[i], NULL, talk_to_self, (void *)(i + 1));
        for (long i = 0; i < 3; i++)
            pthread_join(threads[i], NULL);
    } else {
        ring();
        reversed();
        persistent();
        polling();
        testing();
        collectives();
        files(argv[1]);
    }
    MPI_Finalize();
    return 0;
}
