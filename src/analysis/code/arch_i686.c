#include "analysis/code/arch_x86_64.h"

const struct code_arch code_arch_i686 = {
    X86_CODE_ARCH,
};
