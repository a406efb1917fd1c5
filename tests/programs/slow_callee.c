/* `handle` has no time of its own, and is as slow as its callees.
 * Usage: slow_callee PARSE_SECONDS [EXIT_STATUS] */
#include <stdlib.h>

#include "spin.h"

__attribute__((noipa)) static double parse(double seconds) {
    return spin(seconds);
}

__attribute__((noipa)) static double render(void) {
    return spin(0.1);
}

__attribute__((noipa)) static double handle(double seconds) {
    return parse(seconds) + render();
}

int main(int argc, char **argv) {
    if (argc < 2 || handle(atof(argv[1])) < 0)
        return 2;
    return argc > 2 ? atoi(argv[2]) : 0;
}
