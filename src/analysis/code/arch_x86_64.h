/* What i686 shares with x86-64. */
#pragma once
#include "analysis/code/arch.h"

enum {
    X86_FRAME_REGISTERS = 1 << 4 | 1 << 5, /* sp and bp */
};

struct reading x86_read_instruction(const struct instruction *instruction);
