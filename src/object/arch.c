#include "object/arch.h"

const struct object_arch *object_arch_of(enum arch arch) {
    static const struct object_arch none;
#define X(name) ARCH_RETURN_IF_NAMED(arch, object_arch, name)
#include "object_arch_list.inc"
#undef X
    return &none;
}
