/* Nearly all of its time is on one line, inlined twice over. */
#include "spin.h"

static volatile double sink;

static inline __attribute__((always_inline)) double divide(double x) {
    return 1.5 / (2.5 / (3.5 / (x + 1))); /* the hot line */
}

static inline __attribute__((always_inline)) double iterate(double x) {
    for (int i = 0; i < 100000; i++)
        x = divide(x);
    return x;
}

static __attribute__((noinline)) void solve(void) {
    sink = iterate(sink);
}

int main(void) {
    while (cpu_seconds() < 0.2)
        solve();
    return 0;
}
