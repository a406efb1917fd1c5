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
    {IDIOM_FIRST_STUB, "f07bbfa9|.0.....0|11..4.f9|10....91|20021fd6"},
    {IDIOM_FRAMELESS, "|f07bbfa9.0.....0"},
    {IDIOM_FRAMELESS, "|5f2403d5f07bbfa9"},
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

enum {
    AARCH64_SP = 31, /* in some fields; in the others, that number reads as 0 */
};

static uint32_t field(uint32_t word, unsigned low, unsigned count) {
    return word >> low & ((1U << count) - 1);
}

static int64_t signed_field(uint32_t word, unsigned low, unsigned count) {
    int64_t sign = INT64_C(1) << (count - 1);
    return (field(word, low, count) ^ sign) - sign;
}

static unsigned register_or_zero(uint32_t word, unsigned low) {
    return field(word, low, 5) == AARCH64_SP ? UNWIND_ZERO : field(word, low, 5);
}

static void clobber(struct unwind_instruction *ret, unsigned reg) {
    if (reg < UNWIND_REGISTERS)
        ret->clobbered |= unwind_bit(reg);
}

static void decode_branch(uint32_t word, struct unwind_instruction *ret) {
    if ((word & 0x7c000000) == 0x14000000) {
        ret->flow = word >> 26 == AARCH64_BL ? NEXT_CALL : NEXT_JUMP;
        ret->distance = branch_distance(word);
    } else if (word >> 24 == 0x54 || (word & 0x7c000000) == 0x34000000) {
        ret->flow = NEXT_BRANCH;
        ret->distance = signed_field(word, 5, field(word, 25, 1) ? 14 : 19) * AARCH64_LENGTH;
    } else if (is_indirect(word, true)) {
        ret->flow = NEXT_INDIRECT_CALL;
    } else if (word == 0xd65f03c0 || (word & ~0x400U) == 0xd65f0bff) {
        ret->flow = NEXT_RETURN;
    } else if (is_indirect(word, false)) {
        /* Stubs jump by x17. Compilers use x16 for tail calls, but for tables too. */
        ret->flow = field(word, 5, 5) == 17 ? NEXT_STUB_JUMP : NEXT_INDIRECT_JUMP;
    } else if (word >> 25 == 0x6b || (word >> 24 == 0xd4 && field(word, 21, 3))) {
        ret->flow = NEXT_NONE;
    } else if (word >> 21 == 0x6a9) { /* mrs */
        clobber(ret, register_or_zero(word, 0));
    }
    ret->is_padding = word == 0xd503201f;
}

static void transfer(struct unwind_instruction *ret, bool loads, bool is_word, unsigned reg,
                     unsigned base, int64_t offset) {
    if (is_word && !(loads && reg == base))
        unwind_add_effect(ret, loads ? EFFECT_LOAD : EFFECT_STORE, reg, base, offset);
    else if (loads)
        clobber(ret, reg);
}

static void decode_memory(uint32_t word, struct unwind_instruction *ret) {
    unsigned size = word >> 30, base = field(word, 5, 5), first = register_or_zero(word, 0);
    bool is_vector = field(word, 26, 1), loads = field(word, 22, 1), writes_back = false;
    int64_t offset = 0;
    if (field(word, 27, 3) == 5) { /* a pair */
        unsigned mode = field(word, 23, 2);
        bool tags = !is_vector && size == 1 && !loads;
        offset = signed_field(word, 15, 7) * (tags ? 16 : 4 << (is_vector ? size : size / 2));
        writes_back = mode & 1;
        int64_t at = mode == 1 ? 0 : offset;
        if (!is_vector) {
            transfer(ret, loads, size == 2, first, base, at);
            transfer(ret, loads, size == 2, register_or_zero(word, 10), base, at + UNWIND_WORD);
        }
    } else if (field(word, 27, 3) == 7) {
        bool is_scaled = field(word, 24, 1), has_offset = is_scaled || !field(word, 21, 1);
        offset = is_scaled ? field(word, 10, 12) << size : signed_field(word, 12, 9);
        writes_back = has_offset && !is_scaled && field(word, 10, 1);
        bool is_prefetch = size == 3 && field(word, 23, 1);
        if (!is_vector && !is_prefetch)
            transfer(ret, field(word, 22, 2), size == 3 && has_offset, first, base,
                     writes_back && !field(word, 11, 1) ? 0 : offset);
    } else if (is_vector && field(word, 27, 3) == 1 && field(word, 23, 1)) {
        clobber(ret, base); /* structures, with write-back */
    } else if (!is_vector && (loads || field(word, 27, 3) == 3)) {
        clobber(ret, first);
    }
    if (writes_back)
        unwind_add_effect(ret, EFFECT_SET, base, base, offset);
}

static void decode_arithmetic(uint32_t word, struct unwind_instruction *ret) {
    unsigned to = field(word, 0, 5), from = field(word, 5, 5), other = register_or_zero(word, 16);
    bool subtracts = field(word, 30, 1);
    int64_t wide = (int64_t)field(word, 5, 16) << 16 * field(word, 21, 1);
    if ((word & 0xbf800000) == 0x91000000) { /* add or sub of a constant */
        int64_t amount = (int64_t)field(word, 10, 12) << 12 * field(word, 22, 1);
        unwind_add_effect(ret, EFFECT_SET, to, from, subtracts ? -amount : amount);
    } else if ((word & 0xbfe0fc00) == 0x8b206000) { /* the same of a register, allowing sp */
        unwind_add_effect(ret, subtracts ? EFFECT_SUBTRACT : EFFECT_ADD, to, from, other);
    } else if ((word & 0xffe0ffe0) == 0xaa0003e0) { /* mov */
        unwind_add_effect(ret, EFFECT_SET, register_or_zero(word, 0), other, 0);
    } else if ((word & 0x7fc00000) == 0x52800000) { /* movz */
        unwind_add_effect(ret, EFFECT_SET, register_or_zero(word, 0), UNWIND_ZERO, wide);
    } else if ((word & 0x7fe00000) == 0x72a00000) { /* movk, as the upper half after a movz */
        unwind_add_effect(ret, EFFECT_SET, register_or_zero(word, 0), register_or_zero(word, 0),
                          wide);
    } else {
        bool allows_sp = (field(word, 23, 6) == 0x24 && field(word, 29, 2) != 3) ||
                         (word & 0x3f200000) == 0x0b200000 || field(word, 24, 6) == 0x11;
        clobber(ret, allows_sp ? to : register_or_zero(word, 0));
    }
}

static void decode(const uint8_t code[UNWIND_INSTRUCTION_BYTES], struct unwind_instruction *ret) {
    uint32_t word = (uint32_t)unwind_code_word(code), group = field(word, 25, 4);
    ret->length = AARCH64_LENGTH;
    if (!(word >> 16))
        ret->flow = NEXT_NONE;
    else if (group >> 1 == 5)
        decode_branch(word, ret);
    else if ((group & 5) == 4)
        decode_memory(word, ret);
    else if (group >> 1 == 4 || (group & 7) == 5)
        decode_arithmetic(word, ret);
    else if ((word & 0xffa0f000) == 0x04205000) /* addvl and addpl */
        clobber(ret, field(word, 0, 5));
}

const struct unwind_arch unwind_arch_aarch64 = {
    .abi = &abi,
    .patterns = patterns,
    .pattern_count = COUNT_OF(patterns),
    .decode = decode,
    .call_before = call_before,
    .code_calls = code_calls,
    .code_jumps = code_jumps,
    .code_jumps_indirectly = code_jumps_indirectly,
};
