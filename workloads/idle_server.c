/* A server with many mostly idle threads: each wakes about once a second, and works briefly.
 * Usage: idle_server THREADS SECONDS. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static volatile long sink;

static void *serve(void *seed) {
    for (;;) {
        usleep(500000 + (unsigned)rand_r(seed) % 1000000);
        for (int i = 0; i < 10000; i++)
            sink++;
    }
    return NULL;
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 1;
    unsigned count = (unsigned)strtoul(argv[1], NULL, 10);
    static unsigned seeds[100000];
    for (unsigned i = 0; i < count && i < sizeof seeds / sizeof *seeds; i++) {
        pthread_t thread;
        seeds[i] = i;
        if (pthread_create(&thread, NULL, serve, &seeds[i]))
            return 1;
    }
    return (int)sleep((unsigned)strtoul(argv[2], NULL, 10));
}
