/* known_shares [STATUS]: works in the main thread, a thread and a child process, and touches 5,000
 * fresh pages. Prints each function's CPU seconds as a line "NAME SECONDS". */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

#define WORKER(name, seconds)                                                                      \
    __attribute__((noipa)) static void *name(void *unused) {                                       \
        dprintf(STDOUT_FILENO, #name " %f\n", spin(seconds));                                      \
        return unused;                                                                             \
    }

WORKER(in_main, 0.6)
WORKER(in_thread, 0.3)
WORKER(in_child, 0.1)

__attribute__((noipa)) static void touch_pages(void) {
    size_t page = (size_t)getpagesize(), size = 5000 * page;
    volatile char *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += page)
        memory[at] = 1;
}

int main(int argc, char **argv) {
    if (!fork())
        _exit(in_child(NULL) != NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    in_main(NULL);
    pthread_join(thread, NULL);
    wait(NULL);
    touch_pages();
    return argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
}
