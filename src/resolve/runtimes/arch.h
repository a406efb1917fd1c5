/* What the runtimes' frames look like on a processor. */
#pragma once
#include "unwind/row.h"

struct runtime_arch {
    /* Completes the row of a Go function's entry for a frame that has grown by `size` bytes.
     * `is_fresh` at the instruction after the one that made it. */
    void (*go_row)(const struct unwind_abi *abi, uint32_t size, bool is_fresh,
                   struct unwind_row *row);
    /* Go's frame records are as C's, and so lead from a system stack to the goroutine's. */
    bool go_keeps_records;
};

/* All zeroes for a processor that has no file here. */
const struct runtime_arch *runtime_arch_of(enum arch arch);
