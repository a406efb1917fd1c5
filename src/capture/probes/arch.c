#include "capture/probes/arch.h"

const struct probe_arch *probe_arch_of(enum arch arch) {
    static const struct probe_arch none;
#define X(name) ARCH_RETURN_IF_NAMED(arch, probe_arch, name)
#include "probe_arch_list.inc"
#undef X
    return &none;
}
