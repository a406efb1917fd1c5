#include "agent/registers.h"

#include <ucontext.h>

const uint64_t registers_mask = 0x1fff80000; /* x19 to x30, sp, pc */

__asm__(".pushsection .text\n"
        ".globl registers_save\n"
        ".hidden registers_save\n"
        ".type registers_save, %function\n"
        ".balign 4\n"
        "registers_save:\n"
        ".cfi_startproc\n"
        "stp x19, x20, [x0]\n"
        "stp x21, x22, [x0, 16]\n"
        "stp x23, x24, [x0, 32]\n"
        "stp x25, x26, [x0, 48]\n"
        "stp x27, x28, [x0, 64]\n"
        "stp x29, x30, [x0, 80]\n"
        "mov x1, sp\n"
        "stp x1, x30, [x0, 96]\n"
        "mov x0, x1\n"
        "ret\n"
        ".cfi_endproc\n"
        ".size registers_save, . - registers_save\n"
        ".popsection");

uintptr_t registers_interrupted(const void *context, uint64_t *ret) {
    const mcontext_t *machine = &((const ucontext_t *)context)->uc_mcontext;
    for (unsigned number = 19; number <= 30; number++)
        *ret++ = machine->regs[number];
    *ret++ = machine->sp;
    *ret = machine->pc;
    return machine->sp;
}
