/* What the kernels share with their driver. */
#pragma once

#define HASH_PRIME 0x100000001b3UL

enum {
    SIDE = 1024,
};

struct particle {
    double position[3], velocity[3], mass, charge;
};

struct link {
    const struct link *next;
    long value;
};

float square_elsewhere(float x);

void column_scale(double *a, const double *b, long n);
void column_scale_mended(double *a, const double *b, long n);
void column_sums(double *sums, const double (*a)[SIDE]);
void column_sums_mended(double *sums, const double (*a)[SIDE]);
void product(double *c, const double *a, const double *b, int n);
void product_mended(double *c, const double *a, const double *b, int n);
void row_pointers(double *const *rows, int n);
void row_pointers_mended(double *const *rows, int n);
void transpose(double *to, const double *from, long n);
void transpose_mended(double *to, const double *from, long n, long tile);
void one_member(struct particle *particles, long n);
void one_member_mended(double *masses, long n);
void gather(double *to, const double *from, const int *places, int n);
void gather_mended(double *to, const double *from, int n);
void scatter(double *to, const double *from, const int *places, int n);
void scatter_mended(double *to, const double *from, int n);
void list_walk(long *total, const struct link *link);
void list_walk_mended(long *total, const long *values, int n);
void fixed_divisor(double *to, const double *from, double by, int n);
void fixed_divisor_mended(double *to, const double *from, double by, int n);
void remainders(int *to, const int *from, int by, int n);
void remainders_mended(int *to, const int *from, int n);
void fractions(double *to, const double *a, const double *b, int n);
void fractions_mended(double *to, const double *a, const double *b, int n);
void lengths(double *to, const double *x, const double *y, int n);
void dot(double *result, const double *a, const double *b, int n);
void dot_mended(double *result, const double *a, const double *b, int n);
void sum_in_memory(float *sum, const float *values, int n);
void sum_in_memory_mended(float *sum, const float *values, int n);
void smooth(double *to, const double *from, int n);
void smooth_mended(double *to, const double *from, int n);
void hash(long *result, const unsigned char *bytes, int n);
void hash_mended(long *result, const unsigned char *bytes, int n);
void small_call(float *to, const float *from, int n);
void small_call_mended(float *to, const float *from, int n);
void double_constants(float *to, const float *from, int n);
void double_constants_mended(float *to, const float *from, int n);
void exponentials(double *to, const double *from, int n);
void axpy(float *y, const float *x, float a, int n);
void stencil(float *to, const float *from, int n);
void polynomial(double *to, const double *x, int n);
void integer_sum(int *result, const int *values, int n);
void clamp(int *to, const int *from, int most, int n);
void backwards(float *to, const float *from, int n);
void translate(unsigned char *to, const unsigned char *from, const unsigned char *table, int n);
void search(long *result, const int *values, int wanted, int n);
void points(float *xyz, float by, int n);

void f_nest(double *a, const double *b, int n);
void f_nest_mended(double *a, const double *b, int n);
void f_cube(double *a, const double *b, int n);
void f_cube_mended(double *a, const double *b, int n);
void f_row_sums(double *a, const double *b, int n);
void f_row_sums_mended(double *a, const double *b, int n);
void f_gather_mended(double *a, const double *b, int n);
void f_state(double *a, const double *b, int n);
void f_state_mended(double *a, const double *b, int n);
void f_norm(double *a, const double *b, int n);
void f_norm_mended(double *a, const double *b, int n);
void f_triad(double *a, const double *b, int n);
void f_jacobi(double *a, const double *b, int n);
void f_gather(double *a, const double *b, const int *places, int n);
void f_with_shapes(int which, double *a, const double *b, int n);
