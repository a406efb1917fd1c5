/* Loops that are slow for one known reason, each with the form that sonde's advice asks for, and
 * loops that are good from the start. cases.mjs says which is which. */
#include "kernels.h"

#include <math.h>

void column_scale(double *restrict a, const double *restrict b, long n) {
    for (long j = 0; j < n; j++)
        for (long i = 0; i < n; i++)
            a[i * n + j] = 0.5 * a[i * n + j] + b[i * n + j];
}

void column_scale_mended(double *restrict a, const double *restrict b, long n) {
    for (long i = 0; i < n; i++)
        for (long j = 0; j < n; j++)
            a[i * n + j] = 0.5 * a[i * n + j] + b[i * n + j];
}

void column_sums(double *restrict sums, const double (*restrict a)[SIDE]) {
    for (int j = 0; j < SIDE; j++) {
        double sum = 0;
        for (int i = 0; i < SIDE; i++)
            sum += a[i][j];
        sums[j] = sum;
    }
}

void column_sums_mended(double *restrict sums, const double (*restrict a)[SIDE]) {
    for (int j = 0; j < SIDE; j++)
        sums[j] = 0;
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            sums[j] += a[i][j];
}

void product(double *restrict c, const double *restrict a, const double *restrict b, int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[i * n + k] * b[k * n + j];
            c[i * n + j] = sum;
        }
}

void product_mended(double *restrict c, const double *restrict a, const double *restrict b, int n) {
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++)
            c[i * n + j] = 0;
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
    }
}

void row_pointers(double *const *rows, int n) {
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++)
            rows[i][j] += 1;
}

void row_pointers_mended(double *const *rows, int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            rows[i][j] += 1;
}

void transpose(double *restrict to, const double *restrict from, long n) {
    for (long i = 0; i < n; i++)
        for (long j = 0; j < n; j++)
            to[j * n + i] = from[i * n + j];
}

void transpose_mended(double *restrict to, const double *restrict from, long n, long tile) {
    for (long top = 0; top < n; top += tile)
        for (long left = 0; left < n; left += tile)
            for (long j = left; j < left + tile; j++)
                for (long i = top; i < top + tile; i++)
                    to[j * n + i] = from[i * n + j];
}

void one_member(struct particle *particles, long n) {
    for (long i = 0; i < n; i++)
        particles[i].mass += 1;
}

void one_member_mended(double *masses, long n) {
    for (long i = 0; i < n; i++)
        masses[i] += 1;
}

void gather(double *restrict to, const double *restrict from, const int *places, int n) {
    for (int i = 0; i < n; i++)
        to[i] = 2 * from[places[i]];
}

void gather_mended(double *restrict to, const double *restrict from, int n) {
    for (int i = 0; i < n; i++)
        to[i] = 2 * from[i];
}

void scatter(double *restrict to, const double *restrict from, const int *places, int n) {
    for (int i = 0; i < n; i++)
        to[places[i]] += from[i];
}

void scatter_mended(double *restrict to, const double *restrict from, int n) {
    for (int i = 0; i < n; i++)
        to[i] += from[i];
}

void list_walk(long *total, const struct link *link) {
    long sum = 0;
    for (; link; link = link->next)
        sum += link->value;
    *total = sum;
}

void list_walk_mended(long *total, const long *values, int n) {
    long sum = 0;
    for (int i = 0; i < n; i++)
        sum += values[i];
    *total = sum;
}

void fixed_divisor(double *restrict to, const double *restrict from, double by, int n) {
    for (int i = 0; i < n; i++)
        to[i] = from[i] / by;
}

void fixed_divisor_mended(double *restrict to, const double *restrict from, double by, int n) {
    double reciprocal = 1 / by;
    for (int i = 0; i < n; i++)
        to[i] = from[i] * reciprocal;
}

void remainders(int *restrict to, const int *restrict from, int by, int n) {
    for (int i = 0; i < n; i++)
        to[i] = (unsigned)from[i] % (unsigned)by;
}

void remainders_mended(int *restrict to, const int *restrict from, int n) {
    for (int i = 0; i < n; i++)
        to[i] = (unsigned)from[i] % SIDE;
}

void fractions(double *restrict to, const double *restrict a, const double *restrict b, int n) {
    for (int i = 0; i < n; i++)
        to[i] = 1 / a[i] + 2 / b[i] + 3 / (a[i] + b[i]);
}

void fractions_mended(double *restrict to, const double *restrict a, const double *restrict b,
                      int n) {
    for (int i = 0; i < n; i++) {
        double sum = a[i] + b[i], both = a[i] * b[i];
        to[i] = ((b[i] + 2 * a[i]) * sum + 3 * both) / (both * sum);
    }
}

void lengths(double *restrict to, const double *restrict x, const double *restrict y, int n) {
    for (int i = 0; i < n; i++)
        to[i] = sqrt(x[i] * x[i] + y[i] * y[i]);
}

void dot(double *result, const double *a, const double *b, int n) {
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += a[i] * b[i];
    *result = sum;
}

void dot_mended(double *result, const double *a, const double *b, int n) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < n; i++)
        sum += a[i] * b[i];
    *result = sum;
}

void sum_in_memory(float *sum, const float *values, int n) {
    *sum = 0;
    for (int i = 0; i < n; i++)
        *sum += values[i];
}

void sum_in_memory_mended(float *sum, const float *values, int n) {
    float own = 0;
#pragma omp simd reduction(+ : own)
    for (int i = 0; i < n; i++)
        own += values[i];
    *sum = own;
}

void smooth(double *restrict to, const double *restrict from, int n) {
    for (int i = 1; i < n; i++)
        to[i] = 0.5 * to[i - 1] + from[i];
}

void smooth_mended(double *restrict to, const double *restrict from, int n) {
    double last = to[0];
    for (int i = 1; i + 1 < n; i += 2) {
        to[i] = 0.5 * last + from[i];
        last = 0.25 * last + (0.5 * from[i] + from[i + 1]);
        to[i + 1] = last;
    }
}

void hash(long *result, const unsigned char *bytes, int n) {
    unsigned long state = 1;
    for (int i = 0; i < n; i++)
        state = (state ^ bytes[i]) * HASH_PRIME;
    *result = (long)state;
}

void hash_mended(long *result, const unsigned char *bytes, int n) {
    unsigned long a = 1, b = 2, c = 3, d = 4;
    for (int i = 0; i < n; i += 4) {
        a = (a ^ bytes[i]) * HASH_PRIME;
        b = (b ^ bytes[i + 1]) * HASH_PRIME;
        c = (c ^ bytes[i + 2]) * HASH_PRIME;
        d = (d ^ bytes[i + 3]) * HASH_PRIME;
    }
    *result = (long)(a ^ b ^ c ^ d);
}

void small_call(float *restrict to, const float *restrict from, int n) {
    for (int i = 0; i < n; i++)
        to[i] = square_elsewhere(from[i]);
}

void small_call_mended(float *restrict to, const float *restrict from, int n) {
    for (int i = 0; i < n; i++)
        to[i] = from[i] * from[i];
}

void double_constants(float *restrict to, const float *restrict from, int n) {
    for (int i = 0; i < n; i++)
        to[i] = 0.3 * from[i] + 0.7 * to[i];
}

void double_constants_mended(float *restrict to, const float *restrict from, int n) {
    for (int i = 0; i < n; i++)
        to[i] = 0.3F * from[i] + 0.7F * to[i];
}

void exponentials(double *restrict to, const double *restrict from, int n) {
    for (int i = 0; i < n; i++)
        to[i] = exp(from[i]);
}

void axpy(float *restrict y, const float *restrict x, float a, int n) {
    for (int i = 0; i < n; i++)
        y[i] += a * x[i];
}

void stencil(float *restrict to, const float *restrict from, int n) {
    for (int i = 1; i < n - 1; i++)
        to[i] = 0.25F * (from[i - 1] + from[i + 1]) + 0.5F * from[i];
}

void polynomial(double *restrict to, const double *restrict x, int n) {
    for (int i = 0; i < n; i++)
        to[i] = ((2 * x[i] + 3) * x[i] + 5) * x[i] + 7;
}

void integer_sum(int *result, const int *values, int n) {
    int sum = 0;
    for (int i = 0; i < n; i++)
        sum += values[i] >> 12;
    *result = sum;
}

void clamp(int *restrict to, const int *restrict from, int most, int n) {
    for (int i = 0; i < n; i++)
        to[i] = from[i] < most ? from[i] : most;
}

void backwards(float *restrict to, const float *restrict from, int n) {
    for (int i = n - 1; i >= 0; i--)
        to[i] = 3 * from[i] + 1;
}

void translate(unsigned char *restrict to, const unsigned char *restrict from,
               const unsigned char *restrict table, int n) {
    for (int i = 0; i < n; i++)
        to[i] = table[from[i]];
}

void search(long *result, const int *values, int wanted, int n) {
    int i = 0;
    while (i < n && values[i] != wanted)
        i++;
    *result = i;
}

void points(float *restrict xyz, float by, int n) {
    for (int i = 0; i < n; i++) {
        xyz[3 * i] += by;
        xyz[3 * i + 1] += 2 * by;
        xyz[3 * i + 2] += 3 * by;
    }
}
