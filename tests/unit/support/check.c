#include "support/check.h"

#include <string.h>

void check_error(struct error *error, const char *fragment, const char *file, int line) {
    bool as_expected = fragment ? error && strstr(error->message, fragment) : !error;
    if (!as_expected)
        print_error("expected %s, got %s\n", fragment ? fragment : "success",
                    error ? error->message : "success");
    error_destroy(error);
    if (!as_expected)
        _fail(file, line);
}

/* SplitMix64. */
uint64_t random_next(uint64_t *seed) {
    uint64_t value = *seed += 0x9e3779b97f4a7c15;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}
