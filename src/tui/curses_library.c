#include "tui/curses_library.h"

#include "base/shared_library.h"

struct error *curses_library_load(struct curses *ret) {
#ifdef SONDE_STATIC
#define X(name) .name = (name),
    *ret = (struct curses){CURSES_FUNCTIONS(X)};
    return NULL;
#else
#define X(name) {#name, &ret->name},
    const struct library_function functions[] = {CURSES_FUNCTIONS(X)};
    return shared_library_load("libncursesw.so.6", "libncursesw6", functions, COUNT_OF(functions));
#endif
}
