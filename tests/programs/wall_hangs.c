/* Programs that stand still. Usage: wall_hangs cycle|join|patient|crowd|secret. It prints a line
 * once its threads are in place, and ends when its input does. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, ledger = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t ready;
static pthread_t first;
static volatile long sink;

static void hold(pthread_mutex_t *lock) {
    pthread_mutex_lock(lock);
    pthread_barrier_wait(&ready);
}

KEEP static void *deposit(void *unused) {
    hold(&accounts);
    sink = pthread_mutex_lock(&ledger);
    return unused;
}

KEEP static void *audit(void *unused) {
    hold(&ledger);
    sink = pthread_mutex_lock(&accounts);
    return unused;
}

KEEP static void *shut_down(void *unused) {
    hold(&ledger);
    sink = pthread_join(first, NULL);
    return unused;
}

/* It will give up, so this is no deadlock. */
KEEP static void *try_audit(void *unused) {
    hold(&ledger);
    sink = pthread_mutex_timedlock(&accounts, &(struct timespec){time(NULL) + 600});
    return unused;
}

KEEP static void *idle(void *unused) {
    pthread_setname_np(pthread_self(), "idler");
    pthread_barrier_wait(&ready);
    sink = pause();
    return unused;
}

KEEP static void await_input(void) {
    char byte;
    sink = read(STDIN_FILENO, &byte, 1);
}

int main(int argc, char **argv) {
    const char *mode = argv[argc - 1];
    unsigned count = !strcmp(mode, "crowd") ? 200 : !strcmp(mode, "secret") ? 0 : 2;
    void *(*second)(void *) = !strcmp(mode, "cycle")  ? audit
                              : !strcmp(mode, "join") ? shut_down
                                                      : try_audit;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    prctl(PR_SET_DUMPABLE, count > 0);
    pthread_barrier_init(&ready, NULL, count + 1);
    pthread_t other;
    for (unsigned i = 0; i < count; i++)
        if (pthread_create(i ? &other : &first, NULL,
                           count > 2 ? idle
                           : i       ? second
                                     : deposit,
                           NULL))
            return 1;
    pthread_barrier_wait(&ready);
    puts("ready");
    fflush(stdout);
    await_input();
}
