/* Runs each kernel for SECONDS of CPU time, and prints the least nanoseconds that a call took.
 *
 *     kernels SECONDS [NAME...]
 *
 * With -DFORTRAN the kernels are those of kernels.f90. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "kernels.h"

enum {
    SMALL = 1024, /* elements that fit the first cache */
    LARGE = 2 * SIDE * SIDE,
    MANY = SIDE * SIDE / 4,
    BATCH_NS = 200000,
};

static _Alignas(64) double a[LARGE], b[LARGE], c[SMALL], *rows[SIDE];
static _Alignas(64) float x[3 * SMALL], y[SMALL];
static _Alignas(64) int places[MANY], integers[SMALL];
static long total, longs[MANY];
static unsigned char bytes[SMALL], table[SMALL];
static struct link links[MANY];

float square_elsewhere(float value) {
    return value * value;
}

static double cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

static void fill(void) {
    for (int i = 0; i < LARGE; i++)
        a[i] = b[i] = 1 + i % 7;
    for (int i = 0; i < SMALL; i++) {
        x[i] = y[i] = (float)(c[i] = 2 + i % 5);
        bytes[i] = table[i] = (unsigned char)(7 * i);
        rows[i % SIDE] = &a[i % SIDE * SIDE];
    }
    for (unsigned i = 0, at = 0, place = 1; i < MANY; i++) {
        unsigned next = (1664525 * at + 1013904223) % MANY; /* visits each once */
        links[at].next = next ? &links[next] : NULL;
        at = next;
        place = 1664525 * place + 1013904223;
        places[i] = (int)((place >> 8) % LARGE);
    }
}

static int is_wanted(char **names, const char *name) {
    for (char **at = names; *at; at++)
        if (!strcmp(*at, name))
            return 1;
    return !*names;
}

#define TIME(name, call)                                                                           \
    if (is_wanted(argv + 2, name)) {                                                               \
        double least = 1e18, end = cpu_ns() + 1e9 * strtod(argv[1], NULL);                         \
        for (long calls = 1, rounds = 0; rounds < 2 || cpu_ns() < end; rounds++) {                 \
            double start = cpu_ns();                                                               \
            for (long i = 0; i < calls; i++)                                                       \
                call;                                                                              \
            double each = (cpu_ns() - start) / (double)calls;                                      \
            least = each < least ? each : least;                                                   \
            calls = 1 + (long)(BATCH_NS / least);                                                  \
        }                                                                                          \
        printf("%s %.1f\n", name, least);                                                          \
    }
#define RUN(name, ...) TIME(#name, name(__VA_ARGS__))
#define RUN_BOTH(name, ...) RUN(name, __VA_ARGS__) RUN(name##_mended, __VA_ARGS__)

int main(int argc, char **argv) {
    if (argc < 2)
        return EXIT_FAILURE;
    fill();
#ifdef FORTRAN
    RUN_BOTH(f_nest, a, b, SIDE);
    RUN_BOTH(f_cube, a, b, 96);
    RUN_BOTH(f_row_sums, c, b, SIDE);
    RUN(f_gather, a, b, places, MANY);
    RUN(f_gather_mended, a, b, MANY);
    RUN_BOTH(f_state, c, b, SMALL);
    RUN_BOTH(f_norm, c, b, SMALL);
    RUN(f_triad, c, b, SMALL);
    RUN(f_jacobi, a, b + 40, 42);
    TIME("f_shaped", f_with_shapes(0, a, b + 40, 40));
    TIME("f_shaped_nest", f_with_shapes(1, a, b, SIDE));
    TIME("f_shaped_nest_mended", f_with_shapes(2, a, b, SIDE));
#else
    RUN_BOTH(column_scale, a, b, SIDE);
    RUN_BOTH(column_sums, c, (const double(*)[SIDE])b);
    RUN_BOTH(product, a, b, b + MANY, 128);
    RUN_BOTH(row_pointers, rows, SIDE);
    RUN(transpose, a, b, SIDE);
    RUN(transpose_mended, a, b, SIDE, 16);
    RUN(one_member, (struct particle *)a, MANY);
    RUN(one_member_mended, a, MANY);
    RUN(gather, a, b, places, MANY);
    RUN(gather_mended, a, b, MANY);
    RUN(scatter, a, b, places, MANY);
    RUN(scatter_mended, a, b, MANY);
    RUN(list_walk, &total, links);
    RUN(list_walk_mended, &total, longs, MANY);
    RUN_BOTH(fixed_divisor, c, b, 3, SMALL);
    RUN(remainders, integers, places, SIDE, SMALL);
    RUN(remainders_mended, integers, places, SMALL);
    RUN_BOTH(fractions, c, b, b + SMALL, SMALL);
    RUN(lengths, c, b, b + SMALL, SMALL);
    RUN_BOTH(dot, c, b, b + SMALL, SMALL);
    RUN_BOTH(sum_in_memory, y, x, SMALL);
    RUN_BOTH(smooth, c, b, SMALL);
    RUN_BOTH(hash, &total, bytes, SMALL);
    RUN_BOTH(small_call, y, x, SMALL);
    RUN_BOTH(double_constants, y, x, SMALL);
    RUN(exponentials, c, b, SMALL);
    RUN(axpy, y, x, 0.5F, SMALL);
    RUN(stencil, y, x, SMALL);
    RUN(polynomial, c, b, SMALL);
    RUN(integer_sum, integers, places, SMALL);
    RUN(clamp, integers, places, MANY, SMALL);
    RUN(backwards, y, x, SMALL);
    RUN(translate, (unsigned char *)integers, bytes, table, SMALL);
    RUN(search, &total, places, -1, SMALL);
    RUN(points, x, 1, SMALL);
#endif
    return EXIT_SUCCESS;
}
