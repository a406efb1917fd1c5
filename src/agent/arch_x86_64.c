#include "agent/registers.h"

#include <ucontext.h>

const uint64_t registers_mask = 0xf001c2; /* rbx, rbp, rsp, rip, r12 to r15 */

__asm__(".pushsection .text\n"
        ".globl registers_save\n"
        ".hidden registers_save\n"
        ".type registers_save, @function\n"
        "registers_save:\n"
        ".cfi_startproc\n"
        "mov %rbx, (%rdi)\n"
        "mov %rbp, 8(%rdi)\n"
        "mov (%rsp), %rax\n"
        "mov %rax, 24(%rdi)\n"
        "lea 8(%rsp), %rax\n"
        "mov %rax, 16(%rdi)\n"
        "mov %r12, 32(%rdi)\n"
        "mov %r13, 40(%rdi)\n"
        "mov %r14, 48(%rdi)\n"
        "mov %r15, 56(%rdi)\n"
        "ret\n"
        ".cfi_endproc\n"
        ".size registers_save, . - registers_save\n"
        ".popsection");

uintptr_t registers_interrupted(const void *context, uint64_t *ret) {
    static const int order[] = {REG_RBX, REG_RBP, REG_RSP, REG_RIP,
                                REG_R12, REG_R13, REG_R14, REG_R15};
    const greg_t *registers = ((const ucontext_t *)context)->uc_mcontext.gregs;
    for (unsigned i = 0; i < sizeof order / sizeof *order; i++)
        ret[i] = (uint64_t)registers[order[i]];
    return (uintptr_t)registers[REG_RSP];
}
