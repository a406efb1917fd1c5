/* Waits many times on a condition variable on the heap. Prints where that starts and ends. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    TURNS = 20,
    TURN_US = 20000
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int turns;

static void *signal_turns(void *condition) {
    for (int i = 0; i < TURNS; i++) {
        usleep(TURN_US);
        pthread_mutex_lock(&lock);
        turns++;
        pthread_mutex_unlock(&lock);
        pthread_cond_signal(condition);
    }
    return NULL;
}

int main(void) {
    pthread_cond_t *condition = malloc(sizeof(pthread_cond_t));
    pthread_t thread;
    pthread_cond_init(condition, NULL);
    printf("%p %p\n", (void *)condition, (void *)(condition + 1));
    pthread_create(&thread, NULL, signal_turns, condition);
    pthread_mutex_lock(&lock);
    while (turns < TURNS)
        pthread_cond_wait(condition, &lock);
    pthread_mutex_unlock(&lock);
    pthread_join(thread, NULL);
    free(condition);
    return 0;
}
