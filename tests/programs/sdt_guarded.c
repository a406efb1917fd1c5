/* A probe behind a semaphore at two sites. With -DLIBRARY it is only `fire`, and with -DUSER only
 * `main`. Usage: sdt_guarded [SECONDS]; prints the semaphore at its start and after that time. */
#define _SDT_HAS_SEMAPHORES 1
#include <stdio.h>
#include <stdlib.h>
#include <sys/sdt.h>
#include <unistd.h>

int fire(void);

#ifndef USER
static volatile unsigned short app_step_semaphore __attribute__((used, section(".probes")));

int fire(void) {
    if (app_step_semaphore)
        STAP_PROBE(app, step);
    if (app_step_semaphore)
        STAP_PROBE(app, step);
    return app_step_semaphore;
}
#endif

#ifndef LIBRARY
int main(int argc, char **argv) {
    int first = fire();
    sleep(argc > 1 ? (unsigned)atoi(argv[1]) : 0);
    printf("%d %d\n", first, fire());
    return 0;
}
#endif
