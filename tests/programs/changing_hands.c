/* A thread waits 0.5 s for a mutex that at first shows no owner, as while it changes hands. */
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *take_turn(void *unused) {
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    return unused;
}

int main(void) {
    pthread_t thread;
    pthread_mutex_lock(&mutex);
    volatile int *owner = &mutex.__data.__owner, tid = *owner;
    *owner = 0;
    pthread_create(&thread, NULL, take_turn, NULL);
    usleep(100000);
    *owner = tid;
    usleep(400000);
    pthread_mutex_unlock(&mutex);
    return pthread_join(thread, NULL);
}
