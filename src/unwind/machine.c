#include "unwind/machine.h"

const struct unwind_abi *unwind_abi(enum arch arch) {
    static const struct unwind_abi x86_64 = {
        .arch = ARCH_X86_64,
        .sp = 7,
        .fp = 6,
        .pc = 16,
        .link = UNWIND_NO_REGISTER,
        .count = 17,
        .preserved = 0xf048, /* rbx, rbp, r12 to r15 */
    };
    static const struct unwind_abi aarch64 = {
        .arch = ARCH_AARCH64,
        .sp = 31,
        .fp = 29,
        .pc = 32,
        .link = 30,
        .count = 33,
        .preserved = 0x3ff80000, /* x19 to x29 */
    };
    return arch == ARCH_X86_64 ? &x86_64 : arch == ARCH_AARCH64 ? &aarch64 : NULL;
}
