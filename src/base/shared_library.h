/* Libraries that sonde works without, loaded when a command needs one. They stay loaded. */
#pragma once
#include "base/error.h"

struct library_function {
    const char *name;
    void *pointer; /* to the function pointer that receives it */
};

/* Fails if the library or any function is missing, and always in a static build. The message names
 * `package`, the Debian package that has it. */
MUST_CHECK struct error *shared_library_load(const char *file, const char *package,
                                             const struct library_function *functions,
                                             size_t count);
