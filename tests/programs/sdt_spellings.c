/* Intervals under each usual spelling, and one whose argument has argv[1] rare values beside two
 * common ones. "slow" first comes when all the rare ones have passed. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/sdt.h>
#include <unistd.h>

static void query(const char *text, unsigned sleep_us) {
    DTRACE_PROBE1(app, query__start, text);
    if (sleep_us) {
        DTRACE_PROBE(app, wait_begin);
        usleep(sleep_us);
        DTRACE_PROBE(app, wait_end);
    }
    DTRACE_PROBE2(app, query__done, text, (int)-sleep_us);
}

int main(int argc, char **argv) {
    for (int i = 0; i < 10; i++) {
        DTRACE_PROBE(app, gc__start);
        DTRACE_PROBE(app, call__entry);
        DTRACE_PROBE(app, call__return);
        DTRACE_PROBE(app, gc__end);
        DTRACE_PROBE(app, gc__done);
        DTRACE_PROBE(app, step_entry);
        DTRACE_PROBE(app, step_return);
        DTRACE_PROBE(app, load__begin);
        DTRACE_PROBE(app, load__end);
        DTRACE_PROBE(app, lonely__done);
        query("quick", 0);
    }
    for (long i = 0; argc > 1 && i < strtol(argv[1], NULL, 10); i++) {
        char text[32];
        snprintf(text, sizeof text, "rare %ld", i);
        query(text, 0);
    }
    for (int i = 0; i < 5; i++)
        query("slow", 4000);
}
