#include "unwind/row.h"

void unwind_table_deinit(struct unwind_table *table) {
    map_free(&table->rows);
    map_free(&table->expressions);
}

int32_t unwind_table_add_expression(struct unwind_table *table,
                                    const struct unwind_expression *expression) {
    return (int32_t)map_intern(&table->expressions, *expression);
}

/* False unless the register is still in `own` or was saved a little below the CFA. */
static bool reduce_place(struct unwind_place place, unsigned own, int16_t *ret) {
    if (place.kind == PLACE_AT_CFA && place.value < 0 && place.value >= INT16_MIN) {
        *ret = (int16_t)place.value;
        return true;
    }
    return place.kind == PLACE_REGISTER_PLUS && place.base == own && !place.value;
}

struct unwind_rule unwind_table_add_row(struct unwind_table *table, const struct unwind_abi *abi,
                                        const struct unwind_row *row) {
    const struct unwind_place *places = row->registers, *sp = &places[abi->sp];
    if (places[abi->pc].kind == PLACE_UNDEFINED)
        return (struct unwind_rule){.kind = RULE_OUTERMOST};
    struct unwind_rule rule = {map_intern(&table->rows, *row), row->cfa.value};
    bool plain = !row->is_signal && row->cfa.kind == PLACE_REGISTER_PLUS &&
                 (row->cfa.base == abi->sp || row->cfa.base == abi->fp) &&
                 sp->kind == PLACE_CFA_PLUS && !sp->value &&
                 reduce_place(places[abi->pc], abi->link, &rule.return_offset) &&
                 (places[abi->fp].kind == PLACE_SAME ||
                  reduce_place(places[abi->fp], abi->fp, &rule.fp_offset));
    if (!plain)
        return (struct unwind_rule){.row = rule.row, .kind = RULE_ROW};
    rule.kind = row->cfa.base == abi->sp ? RULE_SP : RULE_FP;
    return rule;
}

struct unwind_row unwind_entry_row(const struct unwind_abi *abi) {
    struct unwind_row row = {.cfa = {PLACE_REGISTER_PLUS, abi->sp}};
    for (unsigned number = 0; number < abi->count; number++)
        if (abi->preserved & unwind_bit(number))
            row.registers[number].kind = PLACE_SAME;
    row.registers[abi->sp].kind = PLACE_CFA_PLUS;
    if (abi->link == UNWIND_NO_REGISTER) {
        row.cfa.value = UNWIND_WORD;
        row.registers[abi->pc] = (struct unwind_place){PLACE_AT_CFA, .value = -UNWIND_WORD};
    } else {
        row.registers[abi->pc] = (struct unwind_place){PLACE_REGISTER_PLUS, abi->link};
    }
    return row;
}

struct unwind_row unwind_signal_row(const struct unwind_abi *abi) {
    int32_t offset = abi->signal_offset;
    struct unwind_row row = {.cfa = {PLACE_REGISTER_PLUS, abi->sp}, .is_signal = true};
    for (unsigned i = 0; i < abi->count; i++) {
        row.registers[abi->signal_order ? abi->signal_order[i] : i] =
            (struct unwind_place){PLACE_AT_CFA, .value = offset};
        offset += UNWIND_WORD;
    }
    return row;
}

struct application {
    const struct unwind_table *table;
    const struct unwind_abi *abi;
    const struct unwind_registers *registers;
    struct unwind_stack *stack;
    uint64_t cfa;
};

static enum unwind_status register_plus(const struct application *with, unsigned number,
                                        int32_t offset, uint64_t *ret) {
    if (number >= UNWIND_REGISTERS || !unwind_knows(with->registers, number))
        return UNWIND_NEEDS_REGISTER;
    *ret = with->registers->value[number] + (uint64_t)offset;
    return UNWIND_OK;
}

static enum unwind_status recover(const struct application *with, struct unwind_place place,
                                  unsigned number, uint64_t *ret) {
    enum unwind_status status = UNWIND_OK;
    switch (place.kind) {
    case PLACE_SAME:
        return register_plus(with, number, 0, ret);
    case PLACE_REGISTER_PLUS:
        return register_plus(with, place.base, place.value, ret);
    case PLACE_AT_CFA:
    case PLACE_CFA_PLUS:
        *ret = with->cfa + (uint64_t)place.value;
        break;
    case PLACE_AT_EXPRESSION:
    case PLACE_EXPRESSION:
        status = unwind_evaluate(&with->table->expressions.at[place.value].key, with->registers,
                                 with->stack, with->cfa, ret);
        break;
    default:
        return UNWIND_BAD;
    }
    if (status != UNWIND_OK || place.kind == PLACE_CFA_PLUS || place.kind == PLACE_EXPRESSION)
        return status;
    /* Compilers do not describe an epilogue's pops: what lies below sp is back in its register. */
    if (*ret < with->registers->value[with->abi->sp] && with->abi->preserved & unwind_bit(number))
        return register_plus(with, number, 0, ret);
    return unwind_read(with->stack, *ret, ret) ? UNWIND_OK : UNWIND_OFF_COPY;
}

enum unwind_status unwind_row_apply(const struct unwind_table *table, const struct unwind_abi *abi,
                                    const struct unwind_row *row,
                                    const struct unwind_registers *registers,
                                    struct unwind_stack *stack, struct unwind_registers *ret) {
    struct application with = {table, abi, registers, stack};
    uint64_t value;
    enum unwind_status status = recover(&with, row->cfa, UNWIND_NO_REGISTER, &value);
    if (status != UNWIND_OK)
        return status;
    with.cfa = value;
    *ret = (struct unwind_registers){.vector_granules = registers->vector_granules};
    for (unsigned number = 0; number < abi->count; number++) {
        status = recover(&with, row->registers[number], number, &value);
        if (status == UNWIND_OK)
            unwind_set(ret, number, value);
        else if (number == abi->pc || number == abi->sp)
            return status;
    }
    return UNWIND_OK;
}
