/* The DWARF expressions that unwind data uses, already decoded. Evaluation is bounded in steps
 * and depth, so an expression from a damaged file can only fail. */
#pragma once
#include "unwind/machine.h"

enum {
    UNWIND_MAX_OPERATIONS = 24
};

struct unwind_operation {
    /* A constant, an offset, a size, or the index of the operation that a branch goes to. */
    uint64_t operand;
    uint32_t code; /* DW_OP_*. Every constant is DW_OP_constu, every register DW_OP_bregx */
    uint32_t base; /* the register of DW_OP_bregx */
};

struct unwind_expression {
    uint64_t count;
    struct unwind_operation operations[UNWIND_MAX_OPERATIONS];
};

/* `cfa` is the value of DW_OP_call_frame_cfa. */
enum unwind_status unwind_evaluate(const struct unwind_expression *expression,
                                   const struct unwind_registers *registers,
                                   struct unwind_stack *stack, uint64_t cfa, uint64_t *ret);
