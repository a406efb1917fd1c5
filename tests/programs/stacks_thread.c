/* Spends time in the main thread and in another, with nothing that musl lacks. */
#include <pthread.h>

#include "spin.h"

__attribute__((noipa)) double in_main(void) {
    return spin(0.06);
}

__attribute__((noipa)) double in_thread(void) {
    return spin(0.06);
}

static void *thread_main(void *result) {
    return in_thread() > 0 ? result : NULL;
}

int main(void) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, thread_main, &thread) || pthread_join(thread, NULL))
        return 1;
    return in_main() > 0 ? 0 : 1;
}
