#include "resolve/runtimes/arch.h"

static void go_row(const struct unwind_abi *abi, uint32_t size, bool is_fresh,
                   struct unwind_row *row) {
    row->cfa.value += (int32_t)size;
    if (size && !is_fresh)
        row->registers[abi->fp] = (struct unwind_place){PLACE_AT_CFA, .value = -2 * UNWIND_WORD};
}

const struct runtime_arch runtime_arch_x86_64 = {
    .go_row = go_row,
    .go_keeps_records = true,
};
