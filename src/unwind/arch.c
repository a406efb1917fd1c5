#include "unwind/arch.h"

const struct unwind_arch *unwind_arch_of(enum arch arch) {
    static const struct unwind_arch none;
#define X(name) ARCH_RETURN_IF_NAMED(arch, unwind_arch, name)
#include "unwind_arch_list.inc"
#undef X
    return &none;
}

const struct unwind_abi unwind_chain_abi = {
    .sp = 0, .fp = 1, .pc = 2, .link = UNWIND_NO_REGISTER, .count = 3};
