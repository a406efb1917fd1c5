/* The C half of shares.go. */
#include <sched.h>
#include <time.h>

unsigned long calledBack(unsigned long x);
void pollsFromC(long ns);

long thread_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

static __attribute__((noipa)) unsigned long c_leaf(unsigned long turns) {
    unsigned long x = 1;
    for (unsigned long i = 0; i < turns; i++)
        x = (x * 6364136223846793005UL + 1) ^ x >> 7;
    return x;
}

unsigned long c_entry(unsigned long turns) {
    return c_leaf(turns) ^ 1;
}

/* Uses the frame pointer's register for something else, as optimised C does. */
unsigned long c_breaks_chain(long ns, int polls) {
    unsigned long x = 0;
    for (long end = thread_ns() + ns; thread_ns() < end;)
        x += polls ? (unsigned long)sched_getscheduler(0) : c_leaf(10000);
    return x;
}

unsigned long c_nests(long ns) {
    pollsFromC(ns);
    return c_breaks_chain(3 * ns, 0);
}

unsigned long c_calls_back(unsigned long x) {
    return calledBack(x) ^ 1;
}
