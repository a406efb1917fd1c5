/* Loads that strain a recorder. Each prints the seconds that it took.
 *   load work THREADS [ROUNDS]     each thread sorts numbers, for about half a second a round
 *   load threads THREADS ROUNDS    that many threads start, work briefly and end, again and again
 *   load forks CHILDREN SECONDS    that many children at a time, each of which works briefly */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    NUMBERS = 10000,
    SORTS_IN_ROUND = 600,
    SORTS_IN_REQUEST = 4,
};

static long sorts;
static pthread_barrier_t all_started;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int compare(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

static void sort_numbers(void) {
    int *numbers = malloc(NUMBERS * sizeof *numbers);
    unsigned seed = 1;
    for (long sort = 0; sort < sorts; sort++) {
        for (int i = 0; i < NUMBERS; i++)
            numbers[i] = rand_r(&seed);
        qsort(numbers, NUMBERS, sizeof *numbers, compare);
    }
    free(numbers);
}

static void *work(void *unused) {
    pthread_barrier_wait(&all_started);
    sort_numbers();
    return unused;
}

static void run_threads(long count) {
    pthread_t *threads = calloc(count, sizeof *threads);
    pthread_barrier_init(&all_started, NULL, count);
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, work, NULL))
            exit(EXIT_FAILURE);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

static void serve(long children, double end) {
    for (long started = 1; now() < end; started++) {
        if (!fork()) {
            sort_numbers();
            _exit(EXIT_SUCCESS);
        }
        if (started >= children)
            wait(NULL);
    }
    while (wait(NULL) > 0)
        ;
}

int main(int argc, char **argv) {
    if (argc < 3)
        return EXIT_FAILURE;
    long width = strtol(argv[2], NULL, 10), length = argc > 3 ? strtol(argv[3], NULL, 10) : 1;
    double start = now();
    sorts = strcmp(argv[1], "work") ? SORTS_IN_REQUEST : SORTS_IN_ROUND;
    if (!strcmp(argv[1], "forks"))
        serve(width, start + (double)length);
    else
        while (length--)
            run_threads(width);
    printf("%f\n", now() - start);
}
