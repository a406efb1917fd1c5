/* What i686 shares with x86-64. */
#pragma once
#include "analysis/code/arch.h"

enum {
    X86_FRAME_REGISTERS = 1 << 4 | 1 << 5, /* sp and bp */
};

enum {
    X86_STACK_POINTER = OPERAND_GENERAL + 4,
    X86_FRAME_POINTER = OPERAND_GENERAL + 5,
};

struct operation x86_operation_of(const struct instruction *instruction);
bool x86_needs_wide_vectors(const struct instruction *instruction);
struct reading x86_read_instruction(const struct instruction *instruction);
