#pragma once
#include "base/json.h"
#include "base/vec.h"

/* Writes an array with one value for each `element` of a vector. */
#define WRITE_EACH(json, key, element, vec, write, value)                                          \
    do {                                                                                           \
        json_begin_array(json, key);                                                               \
        vec_each (element, vec)                                                                    \
            write(json, NULL, value);                                                              \
        json_end_array(json);                                                                      \
    } while (0)
