#include "analysis/code/arch_x86_64.h"

const struct code_arch code_arch_i686 = {x86_read_instruction, X86_FRAME_REGISTERS};
