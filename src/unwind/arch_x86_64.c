#include "unwind/arch_x86_64.h"

#include "base/alloc.h"

static const struct unwind_abi abi = {
    .arch = ARCH_X86_64,
    .sp = 7,
    .fp = 6,
    .pc = 16,
    .link = UNWIND_NO_REGISTER,
    .count = 17,
    .preserved = 0xf048, /* rbx, rbp, r12 to r15 */
    .chain_has_probed_caller = true,
    .pc_overshoots = true,
    .signal_offset = 40, /* sp points at a ucontext_t */
    .signal_order = (const uint8_t[]){8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16},
};

static const struct unwind_pattern patterns[] = {
    /* mov $15,%rax; syscall */
    {IDIOM_SIGRETURN, "|48c7c00f000000|0f05|"},
    {IDIOM_SIGRETURN, "|b80f000000|0f05|"},
    /* glibc's __start_context, without and with endbr64; Go's runtime.goexit */
    {IDIOM_PLANTED, "|4889dc488b3c244885ff"},
    {IDIOM_PLANTED, "|f30f1efa4889dc488b3c244885ff"},
    {IDIOM_PLANTED, "90|e8........90"},
    /* Boost.Context: push %rbp; jmp *%rbx; then xor %rdi,%rdi; call _exit */
    {IDIOM_PLANTED, "55ffe3|4831ffe8"},
    {IDIOM_PLANTED, "55ffe3|f30f1efa4831ffe8"},
    /* mov to %rsp from %rbx, %rbp, or %r12 to %r15; pop %rsp */
    {IDIOM_SWITCH_BACK, "|4889dc"},
    {IDIOM_SWITCH_BACK, "|4889ec"},
    {IDIOM_SWITCH_BACK, "|4c89e4"},
    {IDIOM_SWITCH_BACK, "|4c89ec"},
    {IDIOM_SWITCH_BACK, "|4c89f4"},
    {IDIOM_SWITCH_BACK, "|4c89fc"},
    {IDIOM_SWITCH_BACK, "|5c"},
    /* musl: xor %ebp,%ebp; pop %rdi; call *%r9 */
    {IDIOM_THREAD, "31ed5f41ffd1|"},
    /* glibc's clone and clone3: syscall; test %rax,%rax; jl; jz; ret */
    {IDIOM_CLONE, "|0f05|4885c0|7c..|7401c3"},
    /* jmp *slot(%rip), in its variants; a lazy stub's push and jmp; ret */
    {IDIOM_FRAMELESS, "|ff25"},
    {IDIOM_FRAMELESS, "|f2ff25"},
    {IDIOM_FRAMELESS, "|f30f1efaff25"},
    {IDIOM_FRAMELESS, "|f30f1efaf2ff25"},
    {IDIOM_FRAMELESS, "ff25........|68........e9"},
    {IDIOM_FRAMELESS, "|c3"},
};

enum {
    X86_CALL = 0xe8,
    X86_JUMP = 0xe9,
    X86_SHORT_JUMP = 0xeb,
    X86_INDIRECT = 0xff, /* the middle of the next byte says what it does: */
    X86_INDIRECT_CALL = 2,
    X86_INDIRECT_JUMP = 4,
    X86_DIRECT_LENGTH = 5,
};

static bool is_indirect(const uint8_t *code, unsigned operation) {
    return code[0] == X86_INDIRECT && (code[1] >> 3 & 7) == operation;
}

/* The length of an indirect call, less any prefix. */
static unsigned indirect_length(const uint8_t *code) {
    unsigned mode = code[1] >> 6, base = code[1] & 7, length = 2;
    if (mode == 3)
        return length;
    if (base == 4) {
        length++;
        base = code[2] & 7;
    }
    return length + (mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

static enum unwind_call call_before(const uint8_t *end, int64_t *distance) {
    bool indirect = false;
    for (unsigned length = 2; length <= 7; length++)
        indirect |=
            is_indirect(end - length, X86_INDIRECT_CALL) && indirect_length(end - length) == length;
    /* The same bytes can read both ways. A direct call seldom goes further than 16 MB. */
    *distance = unwind_code_word(end - 4);
    if (end[-X86_DIRECT_LENGTH] == X86_CALL && (!indirect || llabs(*distance) < 1 << 24))
        return CALL_DIRECT;
    return indirect ? CALL_INDIRECT : CALL_NONE;
}

static bool branches(const uint8_t *code, size_t size, uint8_t opcode, int64_t distance) {
    for (size_t end = X86_DIRECT_LENGTH; end <= size; end++)
        if (code[end - X86_DIRECT_LENGTH] == opcode &&
            (int64_t)end + unwind_code_word(code + end - 4) == distance)
            return true;
    return false;
}

bool unwind_x86_code_calls(const uint8_t *code, size_t size, int64_t distance) {
    return branches(code, size, X86_CALL, distance);
}

static bool code_jumps(const uint8_t *code, size_t size, int64_t distance) {
    for (size_t end = 2; end <= size; end++)
        if (code[end - 2] == X86_SHORT_JUMP && (int64_t)end + (int8_t)code[end - 1] == distance)
            return true;
    return branches(code, size, X86_JUMP, distance);
}

static bool code_jumps_indirectly(const uint8_t *code, size_t size) {
    for (size_t at = 0; at + 2 <= size; at++)
        if (is_indirect(code + at, X86_INDIRECT_JUMP))
            return true;
    return false;
}

const struct unwind_arch unwind_arch_x86_64 = {
    .abi = &abi,
    .patterns = patterns,
    .pattern_count = COUNT_OF(patterns),
    .call_before = call_before,
    .code_calls = unwind_x86_code_calls,
    .code_jumps = code_jumps,
    .code_jumps_indirectly = code_jumps_indirectly,
};
