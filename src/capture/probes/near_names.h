/* The few names that come nearest to a pattern that matched nothing. */
#pragma once
#include "base/alloc.h"

enum {
    NEAR_NAMES_KEPT = 4,
};

/* Set `pattern`, which is borrowed, and leave the rest zero. */
struct near_names {
    const char *pattern;
    size_t count;
    struct near_name {
        char *name;
        size_t distance;
    } best[NEAR_NAMES_KEPT];
};

void near_names_deinit(struct near_names *near);
void near_names_offer(struct near_names *near, const char *name);
/* "\nDid you mean A, B or C?", or "" if nothing is near. To be freed. */
char *near_names_sentence(const struct near_names *near);
