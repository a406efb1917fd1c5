/* A consumer waits in await_job for each of 20 jobs, which a producer sends 5 ms apart. Prints how
 * long the consumer spent in await_job by its own clock, in nanoseconds. */
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
    JOBS = 20,
    GAP_US = 5000,
};

static int jobs[2];

static long long now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static __attribute__((noipa)) int await_job(void) {
    char job;
    return read(jobs[0], &job, 1) == 1;
}

static void *consume(void *waited_ns) {
    pthread_setname_np(pthread_self(), "consumer");
    for (int i = 0; i < JOBS; i++) {
        long long start_ns = now_ns();
        await_job();
        *(long long *)waited_ns += now_ns() - start_ns;
    }
    return NULL;
}

int main(void) {
    pthread_t consumer;
    long long waited_ns = 0;
    pthread_setname_np(pthread_self(), "producer");
    if (pipe(jobs) || pthread_create(&consumer, NULL, consume, &waited_ns))
        return 1;
    for (int i = 0; i < JOBS; i++)
        if (usleep(GAP_US) || write(jobs[1], "", 1) != 1)
            return 1;
    pthread_join(consumer, NULL);
    printf("%lld\n", waited_ns);
    return 0;
}
