/* A main thread sets up, and then THREADS share one job of SECONDS.
 * Usage: fork_join wait|help THREADS SETUP_SECONDS SECONDS. With `help` it is one of them. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "spin.h"

static double part_seconds;

static void *work(void *unused) {
    spin(part_seconds);
    return unused;
}

int main(int argc, char **argv) {
    pthread_t threads[64];
    int count = argc == 5 ? atoi(argv[2]) : 0;
    if (count < 1 || count > 64)
        return 2;
    int helps = !strcmp(argv[1], "help");
    part_seconds = atof(argv[4]) / count;
    spin(atof(argv[3]));
    for (int i = helps; i < count; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    if (helps)
        work(NULL);
    for (int i = helps; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
