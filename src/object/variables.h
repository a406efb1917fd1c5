/* The variables that an object exports. */
#pragma once
#include "object/object.h"

/* The ELF address of one that it defines, or 0. Reads all of .dynsym, so keep the result. */
uint64_t variables_find(const struct object *object, const char *name);
