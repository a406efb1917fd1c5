/* Spends argv[1] seconds in `varying` and 0.3 in `steady`, under a recursion. */
#include <stdlib.h>

#include "spin.h"

static volatile double used;

static __attribute__((noinline)) void steady(void) {
    used += spin(0.3);
}

static __attribute__((noinline)) void varying(double seconds) {
    used += spin(seconds);
}

static __attribute__((noinline)) void nest(int depth) {
    if (depth)
        nest(depth - 1);
    else
        steady();
    used += 1;
}

int main(int argc, char **argv) {
    nest(argc + 3);
    varying(argc > 1 ? strtod(argv[1], NULL) : 0);
    return used < 0;
}
