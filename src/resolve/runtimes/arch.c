#include "resolve/runtimes/arch.h"

const struct runtime_arch *runtime_arch_of(enum arch arch) {
    static const struct runtime_arch none;
#define X(name) ARCH_RETURN_IF_NAMED(arch, runtime_arch, name)
#include "runtime_arch_list.inc"
#undef X
    return &none;
}
