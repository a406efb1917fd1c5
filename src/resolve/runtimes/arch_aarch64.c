#include "resolve/runtimes/arch.h"

/* The link register is saved at the bottom of the frame, and the frame pointer below that, where
 * no copy of the stack reaches. */
static void go_row(const struct unwind_abi *abi, uint32_t size, bool is_fresh,
                   struct unwind_row *row) {
    (void)is_fresh;
    row->cfa.value = (int32_t)size;
    if (!size)
        return;
    row->registers[abi->pc] = (struct unwind_place){PLACE_AT_CFA, .value = -(int32_t)size};
    row->registers[abi->fp] = (struct unwind_place){PLACE_UNDEFINED};
}

const struct runtime_arch runtime_arch_aarch64 = {
    .go_row = go_row,
};
