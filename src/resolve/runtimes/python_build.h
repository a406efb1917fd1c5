/* Recognises the file that holds CPython: a program or libpython, stripped or not. */
#pragma once
#include "agent/python/layout.h"
#include "object/object.h"

struct python_build {
    bool is_known;               /* so `target` is set */
    uint32_t version;            /* as Py_Version; 0 if it is older than 3.9 */
    struct python_target target; /* with ELF addresses */
    uint64_t data_addr, data_size;
};

bool python_build_is_in(struct object *object);
/* `object` must hold one. */
struct python_build python_build_read(struct object *object);
