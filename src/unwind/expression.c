#include "unwind/expression.h"

#include <dwarf.h>

enum {
    MAX_DEPTH = 16,
    MAX_STEPS = 256,
    REGISTER_VG = 46,
};

struct evaluation {
    uint64_t values[MAX_DEPTH];
    unsigned depth;
    enum unwind_status status; /* the first failure */
};

static uint64_t fail(struct evaluation *run, enum unwind_status status) {
    if (run->status == UNWIND_OK)
        run->status = status;
    return 0;
}

static void push(struct evaluation *run, uint64_t value) {
    if (run->depth == MAX_DEPTH)
        fail(run, UNWIND_BAD);
    else
        run->values[run->depth++] = value;
}

static uint64_t pop(struct evaluation *run) {
    return run->depth ? run->values[--run->depth] : fail(run, UNWIND_BAD);
}

static uint64_t peek(struct evaluation *run, uint64_t below_top) {
    return below_top < run->depth ? run->values[run->depth - 1 - below_top] : fail(run, UNWIND_BAD);
}

static uint64_t read_register(struct evaluation *run, const struct unwind_registers *registers,
                              uint32_t number) {
    if (number == REGISTER_VG && registers->vector_granules)
        return registers->vector_granules;
    if (number < UNWIND_REGISTERS && unwind_knows(registers, number))
        return registers->value[number];
    return fail(run, UNWIND_NEEDS_REGISTER);
}

static uint64_t read_memory(struct evaluation *run, struct unwind_stack *stack, uint64_t size) {
    uint64_t addr = pop(run), value;
    if (!size || size > UNWIND_WORD)
        return fail(run, UNWIND_BAD);
    if (!unwind_read(stack, addr, &value))
        return fail(run, UNWIND_OFF_COPY);
    return value & UINT64_MAX >> (64 - 8 * size);
}

static uint64_t combine(struct evaluation *run, uint32_t code) {
    uint64_t b = pop(run), a = pop(run);
    int64_t signed_a = (int64_t)a, signed_b = (int64_t)b;
    switch (code) {
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_div:
        return !b ? fail(run, UNWIND_BAD) : signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b);
    case DW_OP_mod:
        return b ? a % b : fail(run, UNWIND_BAD);
    case DW_OP_and:
        return a & b;
    case DW_OP_or:
        return a | b;
    case DW_OP_xor:
        return a ^ b;
    case DW_OP_shl:
        return b < 64 ? a << b : 0;
    case DW_OP_shr:
        return b < 64 ? a >> b : 0;
    case DW_OP_shra:
        return (uint64_t)(signed_a >> (b < 64 ? b : 63));
    case DW_OP_eq:
        return a == b;
    case DW_OP_ne:
        return a != b;
    case DW_OP_lt:
        return signed_a < signed_b;
    case DW_OP_le:
        return signed_a <= signed_b;
    case DW_OP_gt:
        return signed_a > signed_b;
    case DW_OP_ge:
        return signed_a >= signed_b;
    default:
        return fail(run, UNWIND_BAD);
    }
}

/* Moves the top value down, below the next `count` - 1. */
static void rotate(struct evaluation *run, unsigned count) {
    if (run->depth < count) {
        fail(run, UNWIND_BAD);
        return;
    }
    uint64_t *first = run->values + run->depth - count, top = first[count - 1];
    memmove(first + 1, first, (count - 1) * sizeof *first);
    *first = top;
}

/* The value that an operation pushes, after popping its arguments. */
static uint64_t compute(struct evaluation *run, const struct unwind_operation *operation,
                        const struct unwind_registers *registers, struct unwind_stack *stack) {
    switch (operation->code) {
    case DW_OP_constu:
        return operation->operand;
    case DW_OP_bregx:
        return read_register(run, registers, operation->base) + operation->operand;
    case DW_OP_deref:
        return read_memory(run, stack, UNWIND_WORD);
    case DW_OP_deref_size:
        return read_memory(run, stack, operation->operand);
    case DW_OP_dup:
        return peek(run, 0);
    case DW_OP_over:
        return peek(run, 1);
    case DW_OP_pick:
        return peek(run, operation->operand);
    case DW_OP_plus_uconst:
        return pop(run) + operation->operand;
    case DW_OP_neg:
        return -pop(run);
    case DW_OP_not:
        return ~pop(run);
    case DW_OP_abs: {
        uint64_t value = pop(run);
        return (int64_t)value < 0 ? -value : value;
    }
    default:
        return combine(run, operation->code);
    }
}

enum unwind_status unwind_evaluate(const struct unwind_expression *expression,
                                   const struct unwind_registers *registers,
                                   struct unwind_stack *stack, uint64_t cfa, uint64_t *ret) {
    struct evaluation run = {0};
    uint64_t next = 0;
    for (unsigned steps = 0; next < expression->count && run.status == UNWIND_OK; steps++) {
        if (steps == MAX_STEPS)
            return UNWIND_BAD;
        const struct unwind_operation *operation = &expression->operations[next++];
        switch (operation->code) {
        case DW_OP_nop:
            break;
        case DW_OP_skip:
        case DW_OP_bra:
            if (operation->code == DW_OP_skip || pop(&run))
                next = operation->operand;
            break;
        case DW_OP_drop:
            pop(&run);
            break;
        case DW_OP_swap:
        case DW_OP_rot:
            rotate(&run, operation->code == DW_OP_swap ? 2 : 3);
            break;
        case DW_OP_call_frame_cfa:
            push(&run, cfa);
            break;
        default:
            push(&run, compute(&run, operation, registers, stack));
        }
    }
    *ret = pop(&run);
    return next > expression->count ? UNWIND_BAD : run.status;
}
