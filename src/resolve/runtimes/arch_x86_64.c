#include "resolve/runtimes/arch.h"

static void go_row(const struct unwind_abi *abi, uint32_t size, bool is_fresh,
                   struct unwind_row *row) {
    row->cfa.value += (int32_t)size;
    if (size && !is_fresh)
        row->registers[abi->fp] = (struct unwind_place){PLACE_AT_CFA, .value = -2 * UNWIND_WORD};
}

/* incq offset(%register) */
static uint32_t go_counted_field(const uint8_t *code, size_t size) {
    for (size_t at = 0; at + 7 <= size; at++)
        if (code[at] == 0x48 && code[at + 1] == 0xff && (code[at + 2] & 0xf8) == 0x80)
            return (uint32_t)unwind_code_word(code + at + 3);
    return 0;
}

enum {
    RAX = 0,
    RDX = 1,
    RBX = 3,
    R13 = 13,
};

/* Entering a method, and then leaving one. */
static const struct hotspot_transit transits[] = {
    {UNWIND_NO_REGISTER, R13},
    {RAX, R13},
    {UNWIND_NO_REGISTER, RBX},
    {R13, RBX},
};

static bool follows_add(const uint8_t *at) {
    return !memcmp(at - 4, "\x48\x83\xc4", 3) || !memcmp(at - 7, "\x48\x81\xc4", 3);
}

/* An epilogue is: add $size,%rsp; pop %rbp; cmp poll(%r15),%rsp; ja safepoint; ret. One that passes
 * an exception on has a jump after the pop. */
static uint32_t frame_left(const struct unwind_window *window) {
    const uint8_t *at = window->bytes + UNWIND_REACH;
    if (at[0] == 0x5d && follows_add(at))
        return 2 * UNWIND_WORD;
    bool follows_pop = at[-1] == 0x5d && follows_add(at - 1);
    bool polls = at[0] == 0x49 && at[1] == 0x3b && (at[2] == 0x67 || at[2] == 0xa7);
    bool branches = at[0] == 0x0f && at[1] == 0x87 && at[6] == 0xc3;
    return follows_pop || polls || branches || at[0] == 0xc3 ? UNWIND_WORD : 0;
}

static const struct hotspot_frames hotspot = {
    .caller_sp_slot = -1,
    .method_slot = -3,
    .bytecode_slot = -8,
    .bytecode_register = R13,
    .exception_pc_register = RDX,
    .transits = transits,
    .transit_count = COUNT_OF(transits),
    .frame_left = frame_left,
};

const struct runtime_arch runtime_arch_x86_64 = {
    .go_row = go_row,
    .go_keeps_records = true,
    .go_counted_field = go_counted_field,
    .hotspot = &hotspot,
};
