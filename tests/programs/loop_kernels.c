/* Loops of known shape, to be built with and without vectorisation. Each function runs for a fixed
 * share of the time. The tests find lines by the comments on them. */
#include <stdlib.h>

#include "spin.h"

#define KERNEL __attribute__((noinline))

enum {
    SIZE = 1024,
    ROWS = 8,
    REPEATS = 200,
};

static float x[SIZE], y[ROWS * SIZE];
static int counts[SIZE];

KERNEL void scale_rows(float *restrict rows, const float *restrict by, int row_count, int size) {
    for (int row = 0; row < row_count; row++) {                /* outer loop */
        for (int i = 0; i < size; i++)                         /* inner loop */
            rows[row * size + i] += by[i] * by[i] * 3 + by[i]; /* hot line */
    }
}

KERNEL void mix_integers(int *restrict values, int size) {
    for (int i = 0; i < size; i++)
        values[i] = (values[i] ^ (values[i] >> 3)) + 77;
}

int main(int argc, char **argv) {
    double seconds = argc > 1 ? atof(argv[1]) : 0.3;
    volatile int size = SIZE, rows = ROWS;
    while (cpu_seconds() < seconds * 0.7)
        for (int i = 0; i < REPEATS; i++)
            scale_rows(y, x, rows, size);
    while (cpu_seconds() < seconds)
        for (int i = 0; i < REPEATS * ROWS; i++)
            mix_integers(counts, size);
    return 0;
}
