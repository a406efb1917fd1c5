/* The symbols of an object that stand for data. Few are ever asked for, so none is kept. */
#pragma once
#include "object/object.h"

/* The ELF address of one that it exports, or 0. Reads all of .dynsym, so keep the result. */
uint64_t variables_find(const struct object *object, const char *name);

struct variable {
    const char *raw_name; /* borrowed from the object */
    uint64_t start, size;
};

/* The variable that covers `elf_addr`, by the object's tables or its debug file's. */
bool variables_at(struct object *object, uint64_t elf_addr, struct variable *ret);
