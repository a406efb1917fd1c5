#include "analysis/code/arch.h"

const struct code_arch *code_arch_of(enum arch arch) {
    static const struct code_arch none;
#define X(name) ARCH_RETURN_IF_NAMED(arch, code_arch, name)
#include "code_arch_list.inc"
#undef X
    return &none;
}
