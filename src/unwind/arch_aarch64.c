#include "base/alloc.h"
#include "unwind/arch.h"

static const struct unwind_abi abi = {
    .arch = ARCH_AARCH64,
    .sp = 31,
    .fp = 29,
    .pc = 32,
    .link = 30,
    .count = 33,
    .preserved = 0x3ff80000, /* x19 to x29 */
    .record_floats = true,
    .signs_addresses = true,
    .signal_offset = 128 + 184, /* a siginfo_t comes before the ucontext_t */
};

static const struct unwind_pattern patterns[] = {
    /* mov x8,#139; svc 0 */
    {IDIOM_SIGRETURN, "|681180d2|010000d4|"},
    /* glibc's __startcontext, without and with a hint; Go's runtime.goexit */
    {IDIOM_PLANTED, "|e00313aa.0....b5......1."},
    {IDIOM_PLANTED, "|....03d5e00313aa.0....b5"},
    {IDIOM_PLANTED, "e00300aa|......9.e00300aa"},
    /* Boost.Context: ret; then mov x0,#0; bl _exit */
    {IDIOM_PLANTED, "c0035fd6|000080d2......9."},
    /* mov sp,x19 to x29. The digits also fit a move to x15, which no call is followed by. */
    {IDIOM_SWITCH_BACK, "|.f020091"},
    {IDIOM_SWITCH_BACK, "|.f030091"},
    /* musl: ldp x1,x0,[sp],#16; blr x1 */
    {IDIOM_THREAD, "e103c1a820003fd6|"},
    /* mov x8,#220 or #435; svc 0; cmp x0,#0 */
    {IDIOM_CLONE, "881b80d2010000d4|1f0000f1|"},
    {IDIOM_CLONE, "683680d2010000d4|1f0000f1|"},
    /* The first stub of a PLT is like the rest, but has pushed x16 and x30. */
    {IDIOM_NONE, "f07bbfa9|.0.....0|11..4.f9|10....91|20021fd6"},
    /* adrp x16; ldr x17; add x16; br x17. A linker's veneer: adrp x16; add x16; br x16. ret */
    {IDIOM_FRAMELESS, "|.0.....0|11..4.f9|10....91|20021fd6"},
    {IDIOM_FRAMELESS, "|.0.....0|10....91|00021fd6"},
    {IDIOM_FRAMELESS, "|c0035fd6"},
};

enum {
    AARCH64_BL = 0x25, /* the top six bits */
    AARCH64_B = 0x05,
    AARCH64_LENGTH = 4,
};

static int64_t branch_distance(uint32_t instruction) {
    return (int32_t)(instruction << 6) / 16;
}

/* BLR or BR, with or without authentication. */
static bool is_indirect(uint32_t instruction, bool links) {
    return (instruction & 0xfefff000) == (links ? 0xd63f0000 : 0xd61f0000);
}

static enum unwind_call call_before(const uint8_t *end, int64_t *distance) {
    uint32_t instruction = (uint32_t)unwind_code_word(end - AARCH64_LENGTH);
    *distance = branch_distance(instruction) - AARCH64_LENGTH;
    if (instruction >> 26 == AARCH64_BL)
        return CALL_DIRECT;
    return is_indirect(instruction, true) ? CALL_INDIRECT : CALL_NONE;
}

static bool branches(const uint8_t *code, size_t size, uint32_t opcode, int64_t distance) {
    for (size_t at = 0; at + AARCH64_LENGTH <= size; at += AARCH64_LENGTH) {
        uint32_t instruction = (uint32_t)unwind_code_word(code + at);
        if (instruction >> 26 == opcode && (int64_t)at + branch_distance(instruction) == distance)
            return true;
    }
    return false;
}

static bool code_calls(const uint8_t *code, size_t size, int64_t distance) {
    return branches(code, size, AARCH64_BL, distance);
}

static bool code_jumps(const uint8_t *code, size_t size, int64_t distance) {
    return branches(code, size, AARCH64_B, distance);
}

static bool code_jumps_indirectly(const uint8_t *code, size_t size) {
    for (size_t at = 0; at + AARCH64_LENGTH <= size; at += AARCH64_LENGTH)
        if (is_indirect((uint32_t)unwind_code_word(code + at), false))
            return true;
    return false;
}

const struct unwind_arch unwind_arch_aarch64 = {
    .abi = &abi,
    .patterns = patterns,
    .pattern_count = COUNT_OF(patterns),
    .call_before = call_before,
    .code_calls = code_calls,
    .code_jumps = code_jumps,
    .code_jumps_indirectly = code_jumps_indirectly,
};
