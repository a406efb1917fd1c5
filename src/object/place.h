/* A line in one function. Its strings live as long as the object that it came from. */
#pragma once
#include "base/vec.h"

struct place {
    const char *function; /* an inlined one's name; NULL for the function that was really called */
    const char *file;     /* "" if it is not known */
    uint32_t line;        /* 0 if it is not known */
};

typedef VEC(struct place) place_list;
