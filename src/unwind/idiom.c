#include "unwind/idiom.h"

#include "base/alloc.h"

/* Bytes in hexadecimal, with "." for any digit, and "|" wherever the address may be. */
static const struct pattern {
    enum arch arch;
    enum unwind_idiom idiom;
    const char *text;
} patterns[] = {
    /* mov $15,%rax; syscall */
    {ARCH_X86_64, IDIOM_SIGRETURN, "|48c7c00f000000|0f05|"},
    {ARCH_X86_64, IDIOM_SIGRETURN, "|b80f000000|0f05|"},
    /* glibc's __start_context, without and with endbr64; Go's runtime.goexit */
    {ARCH_X86_64, IDIOM_PLANTED, "|4889dc488b3c244885ff"},
    {ARCH_X86_64, IDIOM_PLANTED, "|f30f1efa4889dc488b3c244885ff"},
    {ARCH_X86_64, IDIOM_PLANTED, "90|e8........90"},
    /* musl: xor %ebp,%ebp; pop %rdi; call *%r9 */
    {ARCH_X86_64, IDIOM_THREAD, "31ed5f41ffd1|"},
    /* glibc's clone and clone3: syscall; test %rax,%rax; jl; jz; ret */
    {ARCH_X86_64, IDIOM_CLONE, "|0f05|4885c0|7c..|7401c3"},
    /* jmp *slot(%rip), in its variants; a lazy stub's push and jmp; ret */
    {ARCH_X86_64, IDIOM_FRAMELESS, "|ff25"},
    {ARCH_X86_64, IDIOM_FRAMELESS, "|f2ff25"},
    {ARCH_X86_64, IDIOM_FRAMELESS, "|f30f1efaff25"},
    {ARCH_X86_64, IDIOM_FRAMELESS, "|f30f1efaf2ff25"},
    {ARCH_X86_64, IDIOM_FRAMELESS, "ff25........|68........e9"},
    {ARCH_X86_64, IDIOM_FRAMELESS, "|c3"},

    /* mov x8,#139; svc 0 */
    {ARCH_AARCH64, IDIOM_SIGRETURN, "|681180d2|010000d4|"},
    /* glibc's __startcontext, without and with a hint; Go's runtime.goexit */
    {ARCH_AARCH64, IDIOM_PLANTED, "|e00313aa.0....b5......1."},
    {ARCH_AARCH64, IDIOM_PLANTED, "|....03d5e00313aa.0....b5"},
    {ARCH_AARCH64, IDIOM_PLANTED, "e00300aa|......9.e00300aa"},
    /* musl: ldp x1,x0,[sp],#16; blr x1 */
    {ARCH_AARCH64, IDIOM_THREAD, "e103c1a820003fd6|"},
    /* mov x8,#220 or #435; svc 0; cmp x0,#0 */
    {ARCH_AARCH64, IDIOM_CLONE, "881b80d2010000d4|1f0000f1|"},
    {ARCH_AARCH64, IDIOM_CLONE, "683680d2010000d4|1f0000f1|"},
    /* The first stub of a PLT is like the rest, but has pushed x16 and x30. */
    {ARCH_AARCH64, IDIOM_NONE, "f07bbfa9|.0.....0|11..4.f9|10....91|20021fd6"},
    /* adrp x16; ldr x17; add x16; br x17. A linker's veneer: adrp x16; add x16; br x16. ret */
    {ARCH_AARCH64, IDIOM_FRAMELESS, "|.0.....0|11..4.f9|10....91|20021fd6"},
    {ARCH_AARCH64, IDIOM_FRAMELESS, "|.0.....0|10....91|00021fd6"},
    {ARCH_AARCH64, IDIOM_FRAMELESS, "|c0035fd6"},
};

static bool matches(const char *text, const uint8_t *code) {
    for (size_t digit = 0; *text; text++) {
        if (*text == '|')
            continue;
        unsigned value = digit % 2 ? code[digit / 2] & 15 : code[digit / 2] >> 4;
        if (*text != '.' && *text != "0123456789abcdef"[value])
            return false;
        digit++;
    }
    return true;
}

static bool matches_at_a_mark(const char *text, const struct unwind_window *window) {
    size_t marks = 0;
    for (const char *mark = text; (mark = strchr(mark, '|')); mark++, marks++)
        if (matches(text, window->bytes + UNWIND_REACH - ((size_t)(mark - text) - marks) / 2))
            return true;
    return false;
}

enum unwind_idiom unwind_idiom_at(enum arch arch, const struct unwind_window *window) {
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (patterns[i].arch == arch && matches_at_a_mark(patterns[i].text, window))
            return patterns[i].idiom;
    return IDIOM_NONE;
}

enum {
    X86_CALL = 0xe8,
    X86_JUMP = 0xe9,
    X86_SHORT_JUMP = 0xeb,
    X86_INDIRECT = 0xff, /* the middle of the next byte says what it does: */
    X86_INDIRECT_CALL = 2,
    X86_INDIRECT_JUMP = 4,
    X86_DIRECT_LENGTH = 5,
    AARCH64_BL = 0x25, /* the top six bits */
    AARCH64_B = 0x05,
    AARCH64_LENGTH = 4,
};

static int32_t word_at(const uint8_t *code) {
    int32_t word;
    memcpy(&word, code, sizeof word);
    return word;
}

static bool x86_is_indirect(const uint8_t *code, unsigned operation) {
    return code[0] == X86_INDIRECT && (code[1] >> 3 & 7) == operation;
}

/* The length of an indirect call, less any prefix. */
static unsigned x86_indirect_length(const uint8_t *code) {
    unsigned mode = code[1] >> 6, base = code[1] & 7, length = 2;
    if (mode == 3)
        return length;
    if (base == 4) {
        length++;
        base = code[2] & 7;
    }
    return length + (mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

static int64_t aarch64_branch_distance(uint32_t instruction) {
    return (int32_t)(instruction << 6) / 16;
}

/* BLR or BR, with or without authentication. */
static bool aarch64_is_indirect(uint32_t instruction, bool links) {
    return (instruction & 0xfefff000) == (links ? 0xd63f0000 : 0xd61f0000);
}

enum unwind_call unwind_call_before(enum arch arch, const struct unwind_window *window,
                                    int64_t *distance) {
    const uint8_t *end = window->bytes + UNWIND_REACH;
    if (arch == ARCH_AARCH64) {
        uint32_t instruction = (uint32_t)word_at(end - AARCH64_LENGTH);
        *distance = aarch64_branch_distance(instruction) - AARCH64_LENGTH;
        if (instruction >> 26 == AARCH64_BL)
            return CALL_DIRECT;
        return aarch64_is_indirect(instruction, true) ? CALL_INDIRECT : CALL_NONE;
    }
    bool indirect = false;
    for (unsigned length = 2; length <= 7; length++)
        indirect |= x86_is_indirect(end - length, X86_INDIRECT_CALL) &&
                    x86_indirect_length(end - length) == length;
    /* The same bytes can read both ways. A direct call seldom goes further than 16 MB. */
    *distance = word_at(end - 4);
    if (end[-X86_DIRECT_LENGTH] == X86_CALL && (!indirect || llabs(*distance) < 1 << 24))
        return CALL_DIRECT;
    return indirect ? CALL_INDIRECT : CALL_NONE;
}

static bool aarch64_branches(const uint8_t *code, size_t size, uint32_t opcode, int64_t distance) {
    for (size_t at = 0; at + AARCH64_LENGTH <= size; at += AARCH64_LENGTH) {
        uint32_t instruction = (uint32_t)word_at(code + at);
        if (instruction >> 26 == opcode &&
            (int64_t)at + aarch64_branch_distance(instruction) == distance)
            return true;
    }
    return false;
}

static bool x86_branches(const uint8_t *code, size_t size, uint8_t opcode, int64_t distance) {
    for (size_t end = X86_DIRECT_LENGTH; end <= size; end++)
        if (code[end - X86_DIRECT_LENGTH] == opcode &&
            (int64_t)end + word_at(code + end - 4) == distance)
            return true;
    return false;
}

bool unwind_code_calls(enum arch arch, const uint8_t *code, size_t size, int64_t distance) {
    return arch == ARCH_AARCH64 ? aarch64_branches(code, size, AARCH64_BL, distance)
                                : x86_branches(code, size, X86_CALL, distance);
}

bool unwind_code_jumps(enum arch arch, const uint8_t *code, size_t size, int64_t distance) {
    if (arch == ARCH_AARCH64)
        return aarch64_branches(code, size, AARCH64_B, distance);
    for (size_t end = 2; end <= size; end++)
        if (code[end - 2] == X86_SHORT_JUMP && (int64_t)end + (int8_t)code[end - 1] == distance)
            return true;
    return x86_branches(code, size, X86_JUMP, distance);
}

bool unwind_code_jumps_indirectly(enum arch arch, const uint8_t *code, size_t size) {
    bool is_arm = arch == ARCH_AARCH64;
    for (size_t at = 0; at + (is_arm ? AARCH64_LENGTH : 2) <= size;
         at += is_arm ? AARCH64_LENGTH : 1)
        if (is_arm ? aarch64_is_indirect((uint32_t)word_at(code + at), false)
                   : x86_is_indirect(code + at, X86_INDIRECT_JUMP))
            return true;
    return false;
}
