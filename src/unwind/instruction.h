/* A machine instruction, reduced to what bears on frames: where control goes next, and how whole
 * words move between registers and memory. Registers have their DWARF numbers. */
#pragma once
#include "unwind/machine.h"

enum {
    UNWIND_INSTRUCTION_BYTES = 32,  /* that a decoder may look at */
    UNWIND_ZERO = UNWIND_REGISTERS, /* a register that is always 0 */
    UNWIND_OTHER,                   /* any value that is not followed */
};

enum unwind_flow {
    NEXT_FOLLOWS,
    NEXT_BRANCH, /* the target, or the one that follows */
    NEXT_JUMP,
    NEXT_INDIRECT_JUMP,
    NEXT_STUB_JUMP, /* through a slot of the linker's, and so to another function */
    NEXT_CALL,
    NEXT_INDIRECT_CALL,
    NEXT_RETURN,
    NEXT_NONE, /* a trap, or bytes that are no instruction */
};

enum unwind_effect_kind {
    EFFECT_SET,      /* reg = base + operand */
    EFFECT_LOAD,     /* reg = the word at base + operand */
    EFFECT_STORE,    /* the word at base + operand = reg */
    EFFECT_ADD,      /* reg = base + the register `operand` */
    EFFECT_SUBTRACT, /* reg = base - the register `operand` */
};

struct unwind_effect {
    uint8_t kind, reg, base;
    int64_t operand;
};

struct unwind_instruction {
    uint8_t length, flow, effect_count;
    bool is_padding;
    uint16_t popped;    /* bytes of arguments that a return takes off the stack */
    int64_t distance;   /* of the target, from the instruction's start */
    uint64_t clobbered; /* a bit for each register that is written in some other way */
    struct unwind_effect effects[3];
};

static inline void unwind_add_effect(struct unwind_instruction *instruction,
                                     enum unwind_effect_kind kind, unsigned reg, unsigned base,
                                     int64_t operand) {
    instruction->effects[instruction->effect_count++] =
        (struct unwind_effect){kind, (uint8_t)reg, (uint8_t)base, operand};
}
