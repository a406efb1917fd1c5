/* From the linker's spelling of a name to the programmer's: C++, both Rust schemes, gfortran and
 * flang. A suffix that starts with @, as in `_Znwm@plt`, is kept. */
#pragma once

/* A new string, or NULL if `raw` is not mangled or would give an absurdly long name.
 * C++ names have their parameters, which tell overloads apart, and no return type. */
char *demangle(const char *raw);
/* The same without parameters: `ns::Type::method`. */
char *demangle_bare(const char *raw);
