/* A library whose time is in functions that stripping leaves without a name. */
#include "spin.h"

double library_before(double seconds);
double library_work(double seconds);
double library_chosen(double seconds);

double library_before(double seconds) {
    return seconds + 1;
}

static __attribute__((noinline)) double library_hidden(double seconds) {
    return spin(seconds);
}

/* A bare jump, once optimised. */
double library_work(double seconds) {
    return library_hidden(seconds);
}

static double chosen_slow(double seconds) {
    return spin(seconds) + 1;
}

static double chosen_fast(double seconds) {
    return spin(seconds);
}

static volatile int has_feature = 1;

static __attribute__((used)) double (*choose(void))(double) {
    return has_feature ? chosen_fast : chosen_slow;
}

double library_chosen(double seconds) __attribute__((ifunc("choose")));
