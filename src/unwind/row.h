/* How to find a caller's registers from one instruction, in two sizes.
 *
 * A row has a place for every register, as DWARF's call frame information does. They are mostly
 * relative to the CFA, which is the caller's stack pointer. Nearly every row reduces to a rule of a
 * few bytes, which follows only the pc, the stack pointer and the frame pointer. */
#pragma once
#include "base/map.h"
#include "unwind/expression.h"

enum unwind_place_kind {
    PLACE_UNDEFINED,
    PLACE_SAME,
    PLACE_AT_CFA,        /* saved at CFA + value */
    PLACE_CFA_PLUS,      /* is CFA + value */
    PLACE_REGISTER_PLUS, /* is base + value */
    PLACE_AT_EXPRESSION, /* saved where the expression with index `value` says */
    PLACE_EXPRESSION,    /* is what that expression says */
};

struct unwind_place {
    uint16_t kind, base;
    int32_t value;
};

struct unwind_row {
    struct unwind_place cfa, registers[UNWIND_REGISTERS];
    uint32_t is_signal; /* the "caller" was interrupted, so it has all its registers */
};

enum unwind_rule_kind {
    RULE_NONE,
    RULE_OUTERMOST,
    RULE_SP,  /* CFA = sp + cfa_offset */
    RULE_FP,  /* CFA = fp + cfa_offset */
    RULE_ROW, /* only the row can say */
};

struct unwind_rule {
    uint32_t row; /* an index into the table; none for RULE_NONE and RULE_OUTERMOST */
    int32_t cfa_offset;
    /* Where each is saved, from the CFA. 0 means that it is still in its register. */
    int16_t return_offset, fp_offset;
    uint8_t kind;
    bool is_derived; /* from the code, and so based on sp even where there is a frame record */
};

struct unwind_row_entry {
    struct unwind_row key;
};

struct unwind_expression_entry {
    struct unwind_expression key;
};

/* The distinct rows of all code, which are few. All zeroes is empty. */
struct unwind_table {
    MAP(struct unwind_row_entry) rows;
    MAP(struct unwind_expression_entry) expressions;
};

void unwind_table_deinit(struct unwind_table *table);
/* Gives the `value` for a place. The operations after `count` must be zero. */
int32_t unwind_table_add_expression(struct unwind_table *table,
                                    const struct unwind_expression *expression);
struct unwind_rule unwind_table_add_row(struct unwind_table *table, const struct unwind_abi *abi,
                                        const struct unwind_row *row);

/* The row at a function's first instruction. */
struct unwind_row unwind_entry_row(const struct unwind_abi *abi);
/* The row of the trampoline that a signal handler returns to, which reads the kernel's frame. */
struct unwind_row unwind_signal_row(const struct unwind_abi *abi);

/* Fails only if the caller's pc or stack pointer cannot be found. */
enum unwind_status unwind_row_apply(const struct unwind_table *table, const struct unwind_abi *abi,
                                    const struct unwind_row *row,
                                    const struct unwind_registers *registers,
                                    struct unwind_stack *stack, struct unwind_registers *ret);
