/* Two named threads that compute, touch new pages and sleep, for perf to record. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static _Thread_local volatile double sink;

static inline __attribute__((always_inline)) void churn(int steps) {
    for (int i = 0; i < steps; i++)
        sink = sink * 0.5 + i;
}

__attribute__((noipa)) static void heavy(void) {
    churn(3000000);
}

__attribute__((noipa)) static void light(void) {
    enum {
        SIZE = 1 << 20
    };
    char *pages = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int at = 0; pages != MAP_FAILED && at < SIZE; at += 4096)
        pages[at] = 1;
    munmap(pages, SIZE);
    churn(1000000);
}

static void *work(void *name) {
    pthread_setname_np(pthread_self(), name);
    for (int round = 0; round < 6; round++) {
        heavy();
        light();
        usleep(100);
    }
    return NULL;
}

int main(void) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, "pool: [2] 17"))
        return EXIT_FAILURE;
    work("boss");
    return pthread_join(thread, NULL);
}
