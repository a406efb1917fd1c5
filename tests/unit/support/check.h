/* What every unit test includes: cmocka, checks on errors, and seeded random numbers. */
#pragma once
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

/* Declares a test; list it in main with cmocka_unit_test(name). */
#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_ok(call) check_error(call, NULL, __FILE__, __LINE__)
/* The call must fail with a message that holds `fragment`. */
#define assert_fails(call, fragment) check_error(call, fragment, __FILE__, __LINE__)

void check_error(struct error *error, const char *fragment, const char *file, int line);

/* The next number of the sequence that `*seed` stands for. */
uint64_t random_next(uint64_t *seed);
