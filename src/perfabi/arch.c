#include "perfabi/arch.h"

const struct perf_arch *perf_arch_of(enum arch arch) {
    static const struct perf_arch none;
#define X(name) ARCH_RETURN_IF_NAMED(arch, perf_arch, name)
#include "perf_arch_list.inc"
#undef X
    return &none;
}
