/* Which samples bear witness to a system call. A clock tick that falls as a call returns is taken
 * in the C library's wrapper, so even a user who may not sample the kernel gets some. */
#pragma once
#include "analysis/categories/owners.h"

enum system_call {
    CALL_NONE,
    CALL_YIELD,
    CALL_OTHER,
};

/* By stack id, to be freed: the wrapper that is the stack's innermost frame outside the kernel. */
uint8_t *system_calls_find(const struct dict *dict, const struct owner *owners);
