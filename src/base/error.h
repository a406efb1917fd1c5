/* The one error convention: a function that can fail returns `struct error *`, NULL on success,
 * and the caller owns the error. A message says what failed, on what, and what to try. */
#pragma once
#include <stdbool.h>

#include "base/alloc.h"

#define MUST_CHECK __attribute__((warn_unused_result))

struct error {
    char *message;
    int system_code; /* errno, or 0 */
    bool is_usage;   /* the command line is wrong: exit status 2 */
};

PRINTF_LIKE(1, 2) __attribute__((returns_nonnull)) struct error *error_new(const char *format, ...);
PRINTF_LIKE(1, 2)
__attribute__((returns_nonnull)) struct error *error_usage(const char *format, ...);
/* Appends ": " and the text of the current errno. */
PRINTF_LIKE(1, 2)
__attribute__((returns_nonnull)) struct error *error_errno(const char *format, ...);
/* Puts "CONTEXT: " before the message. Passes NULL through. */
PRINTF_LIKE(2, 3) struct error *error_wrap(struct error *error, const char *format, ...);
/* Returns `first` if there is one, else `second`; destroys the other. */
struct error *error_first(struct error *first, struct error *second);
/* Accepts NULL. */
void error_destroy(struct error *error);

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        struct error *try_error = (call);                                                          \
        if (try_error)                                                                             \
            return try_error;                                                                      \
    } while (0)
