/* probe_target MODE: small jobs with known counts, for probes to be checked against. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#include <wchar.h>

#define OPAQUE __attribute__((noipa))

static volatile long sink;
__attribute__((weak)) short global_level = -12;
static size_t (*volatile measure)(const wchar_t *) = wcslen; /* an IFUNC in glibc */

OPAQUE void tick(void) {
    sink++;
}

void tock(void) __attribute__((alias("tick")));

static void *tick_100(void *unused) {
    for (int i = 0; i < 100; i++)
        tick();
    return unused;
}

OPAQUE long descend(int levels) { /* NOLINT(misc-no-recursion) */
    if (levels > 1)
        sink = descend(levels - 1);
    return levels;
}

OPAQUE int describe(int number, const char *text, long a3, long a4, long a5, long a6, long a7,
                    long a8, long a9) {
    sink = text[0] + a3 + a4 + a5 + a6 + a7 + a8 + a9;
    return number * 2;
}

OPAQUE static void fire(signed char small, const char *text, const double *ratio,
                        const float *share, unsigned long big) {
    STAP_PROBE5(target, values, small, text, big, -42, global_level);
    STAP_PROBE2(target, reals, *ratio, *share);
}

/* Tail calls, of which the last goes into the C library. */
OPAQUE int pause_for(int ms) {
    return usleep(ms * 1000);
}

OPAQUE int relay(int ms) {
    return pause_for(ms + 1);
}

OPAQUE int forward(int ms) {
    return relay(ms + 1);
}

static ucontext_t scheduler, coroutines[2];

OPAQUE void suspend(int which) {
    swapcontext(&coroutines[which], &scheduler);
    sink++;
}

static void switch_stacks(void) {
    static char stacks[2][1 << 16];
    for (int i = 0; i < 2; i++) {
        getcontext(&coroutines[i]);
        coroutines[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = sizeof stacks[i]};
        coroutines[i].uc_link = &scheduler;
        makecontext(&coroutines[i], (void (*)(void))suspend, 1, i);
    }
    for (int i = 0; i < 4; i++)
        swapcontext(&scheduler, &coroutines[i % 2]);
}

/* As under a wrapper script, it is a child that starts and reaps the workers: 10000 ticks. */
static void wrap(void) {
    if (fork()) {
        wait(NULL);
        return;
    }
    for (int i = 0; i < 50; i++) {
        pthread_t worker;
        if (i % 2) {
            pthread_create(&worker, NULL, tick_100, NULL);
            pthread_join(worker, NULL);
        } else if (fork()) {
            wait(NULL);
        } else {
            tick_100(NULL);
            _exit(0);
        }
        tick_100(NULL);
    }
    _exit(0);
}

/* Ticks 100 times for each byte of input. */
OPAQUE static void serve(void) {
    puts("ready");
    (void)fflush(stdout);
    for (char byte; read(STDIN_FILENO, &byte, 1) == 1;)
        tick_100(NULL);
}

OPAQUE static void *nap(void *rested) {
    for (int i = 0; i < 20; i++)
        usleep(2000);
    sem_post(rested);
    return NULL;
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "";
    if (!strcmp(mode, "wrap")) {
        wrap();
    } else if (!strcmp(mode, "serve")) {
        serve();
    } else if (!strcmp(mode, "coroutines")) {
        switch_stacks();
    } else if (!strcmp(mode, "tail")) {
        for (int i = 0; i < 5; i++)
            sink += forward(3) + relay(0) + usleep(1);
    } else if (!strcmp(mode, "hot")) {
        for (int i = 0; i < 150; i++)
            tick_100(NULL);
    } else if (!strcmp(mode, "nap")) {
        pthread_t thread;
        sem_t rested;
        sem_init(&rested, 0, 0);
        pthread_create(&thread, NULL, nap, &rested);
        sem_wait(&rested);
        pthread_join(thread, NULL);
    } else {
        tick_100(NULL);
        descend(200);
        describe(-21, "two words", 3, 4, 5, 6, 7, 8, 9);
        fire(-5, "fired", &(double){0.75}, &(float){1.5F}, 1UL << 40);
        for (int i = 0; i < 7; i++)
            sink += (long)measure(L"wide");
    }
    puts("done");
}
