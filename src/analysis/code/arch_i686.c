#include "analysis/code/arch_x86_64.h"

const struct code_arch code_arch_i686 = {
    .read = x86_read_instruction,
    .frame_registers = X86_FRAME_REGISTERS,
    .operation_of = x86_operation_of,
    .stack_pointer = X86_STACK_POINTER,
    .frame_pointer = X86_FRAME_POINTER,
    .needs_wide_vectors = x86_needs_wide_vectors,
    .useful_vector_bits = x86_useful_vector_bits,
    .narrow_targets = X86_NARROW_TARGETS,
    .native_flag = "-march=native",
};
