#include "base/error.h"

#include <errno.h>
#include <string.h>

/* The text that the calling function's own variable arguments spell. */
#define FORMATTED(format)                                                                          \
    ({                                                                                             \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        char *formatted = xvasprintf(format, arguments);                                           \
        va_end(arguments);                                                                         \
        formatted;                                                                                 \
    })

static struct error *create(struct error error) {
    return xmemdup(&error, sizeof error);
}

struct error *error_new(const char *format, ...) {
    return create((struct error){.message = FORMATTED(format)});
}

struct error *error_usage(const char *format, ...) {
    return create((struct error){.message = FORMATTED(format), .is_usage = true});
}

struct error *error_errno(const char *format, ...) {
    int code = errno;
    AUTO_FREE char *what = FORMATTED(format);
    return create(
        (struct error){.message = xasprintf("%s: %s", what, strerror(code)), .system_code = code});
}

struct error *error_wrap(struct error *error, const char *format, ...) {
    if (!error)
        return NULL;
    AUTO_FREE char *context = FORMATTED(format);
    AUTO_FREE char *cause = error->message;
    error->message = xasprintf("%s: %s", context, cause);
    return error;
}

struct error *error_first(struct error *first, struct error *second) {
    if (!first)
        return second;
    error_destroy(second);
    return first;
}

void error_destroy(struct error *error) {
    if (error)
        free(error->message);
    free(error);
}
