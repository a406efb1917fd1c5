/* Two threads or ranks whose work is more even than it looks. Usage: phase_traps offset|nap|line
 *   offset  `first` and `second` are uneven and cancel before a barrier; only `third` is to blame
 *   nap     the work is even, but one member sleeps before it
 *   line    opposite imbalances, whose calls and barriers share one line */
#include <string.h>
#include <unistd.h>

#include "spin.h"

#ifdef _OPENMP
#include <omp.h>
#define MEET() _Pragma("omp barrier")
#else
#include <mpi.h>
#define MEET() MPI_Barrier(MPI_COMM_WORLD)
#endif

#define WORK(name)                                                                                 \
    __attribute__((noipa)) static void name(double seconds) {                                      \
        spin(seconds);                                                                             \
    }
WORK(first)
WORK(second)
WORK(third)

#define STEP(work, seconds)                                                                        \
    do {                                                                                           \
        work(seconds);                                                                             \
        MEET();                                                                                    \
    } while (0)
#define BOTH(member)                                                                               \
    STEP(first, (member) ? 0.01 : 0.05);                                                           \
    STEP(second, (member) ? 0.05 : 0.01)

/* Each member has its own copy of the calls, as a compiler may give it. */
__attribute__((noipa)) static void take_step(const char *mode, int member) {
    if (!strcmp(mode, "line")) {
        BOTH(member);
    } else if (!strcmp(mode, "nap")) {
        if (member)
            usleep(50000);
        STEP(first, 0.05);
    } else if (member) {
        first(0.01);
        STEP(second, 0.05);
        STEP(third, 0.01);
    } else {
        first(0.05);
        STEP(second, 0.01);
        STEP(third, 0.04);
    }
}

int main(int argc, char **argv) {
#ifdef _OPENMP
#pragma omp parallel num_threads(2)
    for (int step = 0; step < 10; step++)
        take_step(argv[argc - 1], omp_get_thread_num());
    return 0;
#else
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 10; step++)
        take_step(argv[argc - 1], rank);
    return MPI_Finalize();
#endif
}
