/* MIN and MAX that evaluate each argument once, unlike the C library's. Only within functions. */
#pragma once
#include <sys/param.h>

#undef MIN
#undef MAX
#define MIN(a, b) EXTREME(a, <, b, __COUNTER__)
#define MAX(a, b) EXTREME(a, >, b, __COUNTER__)

/* The number keeps the names of nested uses apart. */
#define EXTREME(a, beats, b, number) EXTREME_NUMBERED(a, beats, b, number)
#define EXTREME_NUMBERED(a, beats, b, number)                                                      \
    ({                                                                                             \
        typeof(1 ? (a) : (b)) first_##number = (a), second_##number = (b);                         \
        first_##number beats second_##number ? first_##number : second_##number;                   \
    })
