/* Waits in turn for many brief threads or children. many_joins threads|children */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    COUNT = 600,
    NAP_US = 2000
};

__attribute__((noinline)) static void *nap(void *unused) {
    usleep(NAP_US);
    return unused;
}

int main(int argc, char **argv) {
    for (int i = 0; i < COUNT && argc == 2; i++) {
        pthread_t thread;
        pid_t child = *argv[1] == 'c' ? fork() : -1;
        if (!child)
            _exit(nap(NULL) != NULL);
        if (child > 0)
            waitpid(child, NULL, 0);
        else if (!pthread_create(&thread, NULL, nap, NULL))
            pthread_join(thread, NULL);
    }
    return 0;
}
