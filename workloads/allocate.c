/* allocate SIZE COUNT: a bare loop of malloc and free. Prints the seconds that it took. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
    if (argc < 3)
        return EXIT_FAILURE;
    size_t size = strtoul(argv[1], NULL, 10);
    double start = now();
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
        void *volatile block = malloc(size);
        free(block);
    }
    printf("%f\n", now() - start);
}
