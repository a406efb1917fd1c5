/* A thread waits for a mutex that at first shows no owner, as while it changes hands. The owner
 * then holds it briefly in one function, and long in another. */
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *take_turn(void *unused) {
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    return unused;
}

__attribute__((noipa)) static int hold_briefly(void) {
    return usleep(100000) + 1;
}

__attribute__((noipa)) static int hold_long(void) {
    return usleep(700000) + 1;
}

int main(void) {
    pthread_t thread;
    pthread_mutex_lock(&mutex);
    volatile int *owner = &mutex.__data.__owner, tid = *owner;
    *owner = 0;
    pthread_create(&thread, NULL, take_turn, NULL);
    usleep(30000);
    *owner = tid;
    hold_briefly();
    hold_long();
    pthread_mutex_unlock(&mutex);
    return pthread_join(thread, NULL);
}
