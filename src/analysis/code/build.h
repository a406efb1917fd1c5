/* How a function was built, from DWARF's producer string where there is one, else from its name and
 * its code. */
#pragma once
#include "analysis/code/values.h"

enum compiler {
    COMPILER_UNKNOWN,
    COMPILER_GCC,
    COMPILER_CLANG,
    COMPILER_RUSTC,
};

enum language {
    LANGUAGE_UNKNOWN,
    LANGUAGE_C,
    LANGUAGE_CXX,
    LANGUAGE_FORTRAN,
    LANGUAGE_RUST,
};

struct build {
    const struct code_arch *arch;
    const char *producer; /* borrowed until the dictionary gains a string; "" if not known */
    enum compiler compiler;
    enum language language;
    char level; /* what follows -O, with 'f' for fast; 0 if the flags are not known */
    bool is_unoptimised;
    bool has_wide_target; /* the compiler was told that the processor has wide vectors */
};

struct build build_of(const struct dict *dict, const struct hot_function *function,
                      const struct values *values);
/* Whether the producer string has this word. */
bool build_has_flag(const struct build *build, const char *flag);
/* The flag that builds for the processor at hand. */
const char *build_native_flag(const struct build *build);

/* Whether an image came from a distribution or a package manager, so that its user does not build
 * it. */
bool build_is_packaged(const struct dict *dict, image_id image);
/* Whether it is the C library, the loader, the vDSO or a compiler's own library. */
bool build_is_runtime(const struct dict *dict, image_id image);
