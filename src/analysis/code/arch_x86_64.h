/* What i686 shares with x86-64. */
#pragma once
#include "analysis/code/arch.h"

#define X86_NARROW_TARGETS " x86-64 x86-64-v2 i686 k8 nocona core2 nehalem westmere "

enum {
    X86_FRAME_REGISTERS = 1 << 4 | 1 << 5, /* sp and bp */
};

enum {
    X86_STACK_POINTER = OPERAND_GENERAL + 4,
    X86_FRAME_POINTER = OPERAND_GENERAL + 5,
};

struct operation x86_operation_of(const struct instruction *instruction);
uint32_t x86_useful_vector_bits(uint32_t bits);
bool x86_needs_wide_vectors(const struct instruction *instruction);
struct reading x86_read_instruction(const struct instruction *instruction);

/* The members of their `struct code_arch`. */
#define X86_CODE_ARCH                                                                              \
    .read = x86_read_instruction, .frame_registers = X86_FRAME_REGISTERS,                          \
    .operation_of = x86_operation_of, .stack_pointer = X86_STACK_POINTER,                          \
    .frame_pointer = X86_FRAME_POINTER, .needs_wide_vectors = x86_needs_wide_vectors,              \
    .useful_vector_bits = x86_useful_vector_bits, .narrow_targets = X86_NARROW_TARGETS,            \
    .native_flag = "-march=native"
