/* One thread for each kind of work, named for it. Each prints "NAME CPU_SECONDS" when it is done.
 * Some functions are named to look like those of runtimes, which they are not. */
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "spin.h"

enum {
    SIZE = 1 << 16,
};

static char text[SIZE], source[SIZE], copy[SIZE];
static volatile size_t size = SIZE;
static volatile double sink;

__attribute__((noinline)) static double compute_omp_sum(double x) {
    for (int i = 1; i < 100000; i++)
        x = x * 0.999 + 1.0 / i;
    return x;
}

static void mpi_hyb(void) {
    sink = compute_omp_sum(sink);
}

static void do_math(void) {
    double x = 1e22;
    for (int i = 0; i < 5000; i++)
        x = 1e22 * (2 + sin(x));
    sink = x;
}

static void do_string(void) {
    for (int i = 0; i < 300; i++)
        sink = (double)strlen(text + size % 2);
}

static void do_memory(void) {
    for (int i = 0; i < 300; i++) {
        memcpy(copy, source, size);
        __asm__ volatile("" : : "r"(copy), "r"(source) : "memory");
    }
}

static void my_read(void) {
    static char bytes[SIZE];
    int fd = open("/dev/zero", O_RDONLY);
    for (int i = 0; i < 300; i++)
        if (read(fd, bytes, size) < 0)
            abort();
    close(fd);
}

static void do_system(void) {
    struct rusage usage;
    for (int i = 0; i < 3000; i++)
        getrusage(RUSAGE_SELF, &usage);
}

static void do_pthread(void) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    for (int i = 0; i < 30000; i++) {
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
    }
}

static struct kind {
    const char *name;
    void (*step)(void);
} kinds[] = {{"Binary", mpi_hyb},    {"Math", do_math}, {"String", do_string},
             {"Memory", do_memory},  {"IO", my_read},   {"System", do_system},
             {"Pthread", do_pthread}};

static void *work(void *argument) {
    const struct kind *kind = argument;
    pthread_setname_np(pthread_self(), kind->name);
    while (cpu_seconds() < 0.2)
        kind->step();
    printf("%s %f\n", kind->name, cpu_seconds());
    return NULL;
}

int main(void) {
    memset(text, 'x', SIZE - 1);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, work, &kinds[i]);
        pthread_join(thread, NULL);
    }
}
