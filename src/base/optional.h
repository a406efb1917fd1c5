/* Numbers that the user may leave out. All zeroes is "not given". */
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct optional_uint {
    bool given;
    uint64_t value;
};

struct optional_real {
    bool given;
    double value;
};
