/* What the runtimes' frames look like on a processor. */
#pragma once
#include "unwind/arch.h"
#include "unwind/row.h"

/* The registers that hold a caller's pc and stack pointer. UNWIND_NO_REGISTER for the pc means the
 * top of the stack. */
struct hotspot_transit {
    uint8_t pc, sp;
};

struct hotspot_frames {
    int method_slot, bytecode_slot,
        caller_sp_slot; /* in words from an interpreted frame's record */
    uint8_t bytecode_register, exception_pc_register;
    const struct hotspot_transit *transits;
    size_t transit_count;
    /* The bytes that are left of a compiled frame in its epilogue; 0 anywhere else. */
    uint32_t (*frame_left)(const struct unwind_window *window);
};

struct runtime_arch {
    /* Completes the row of a Go function's entry for a frame that has grown by `size` bytes.
     * `is_fresh` at the instruction after the one that made it. */
    void (*go_row)(const struct unwind_abi *abi, uint32_t size, bool is_fresh,
                   struct unwind_row *row);
    /* Go's frame records are as C's, and so lead from a system stack to the goroutine's. */
    bool go_keeps_records;
    /* With that: the offset of the first field that some Go code adds one to, or 0. */
    uint32_t (*go_counted_field)(const uint8_t *code, size_t size);
    const struct hotspot_frames *hotspot; /* NULL if they are not known */
};

/* All zeroes for a processor that has no file here. */
const struct runtime_arch *runtime_arch_of(enum arch arch);
