#include "base/shared_library.h"

#include <dlfcn.h>
#include <string.h>

#ifdef SONDE_STATIC

struct error *shared_library_load(const char *file, const char *package,
                                  const struct library_function *functions __attribute__((unused)),
                                  size_t count __attribute__((unused))) {
    return error_new("a static sonde cannot load %s; use a dynamic build, with the package %s",
                     file, package);
}

#else

struct error *shared_library_load(const char *file, const char *package,
                                  const struct library_function *functions, size_t count) {
    void *library = dlopen(file, RTLD_NOW);
    if (!library)
        return error_new("%s. On Debian: apt-get install %s", dlerror(), package);
    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(library, functions[i].name);
        if (!function)
            return error_new("%s is too old: it has no %s", file, functions[i].name);
        memcpy(functions[i].pointer, &function, sizeof function);
    }
    return NULL;
}

#endif
