#include "unwind/emulation.h"

#include <dwarf.h>

enum {
    FIRST_WORD = UNWIND_OTHER + 1,
    PLAIN_SLOTS = 24, /* the others are kept for saved registers */
    MAX_OFFSET = 1 << 30,
};

static struct symbolic plus(struct symbolic value, int64_t offset) {
    offset += value.offset;
    if (value.origin == UNWIND_OTHER || offset > MAX_OFFSET || offset < -MAX_OFFSET)
        return symbolic_unknown;
    return (struct symbolic){value.origin, (int32_t)offset};
}

static bool is_initial(struct symbolic value, unsigned number) {
    return value.origin == number && !value.offset;
}

/* Whether a function must hand this value back to its caller. */
static bool is_owed(const struct unwind_abi *abi, struct symbolic value) {
    return !value.offset && value.origin < UNWIND_REGISTERS &&
           (abi->preserved | unwind_bit(abi->link)) & unwind_bit(value.origin);
}

void emulation_start(struct emulation_state *ret) {
    for (uint32_t number = 0; number <= UNWIND_OTHER; number++)
        ret->registers[number] = (struct symbolic){number};
    ret->slot_count = 0;
}

static uint32_t find_slot(const struct emulation_state *state, struct symbolic addr) {
    uint32_t index = 0;
    while (index < state->slot_count && !symbolic_equal(state->slots[index].addr, addr))
        index++;
    return index;
}

static void store(const struct unwind_abi *abi, struct emulation_state *state, struct symbolic addr,
                  struct symbolic value) {
    uint32_t index = find_slot(state, addr);
    if (index == state->slot_count) {
        if (addr.origin == UNWIND_OTHER ||
            index >= (is_owed(abi, value) ? EMULATION_SLOTS : PLAIN_SLOTS))
            return;
        state->slot_count++;
    }
    state->slots[index] = (struct emulation_slot){addr, value};
}

static struct symbolic load(struct emulation *emulation, const struct emulation_state *state,
                            struct symbolic addr) {
    uint32_t index = find_slot(state, addr);
    if (index < state->slot_count)
        return state->slots[index].value;
    if (addr.origin == UNWIND_OTHER || (addr.origin == emulation->abi->sp && addr.offset < 0))
        return symbolic_unknown;
    return (struct symbolic){FIRST_WORD + map_intern(&emulation->words, addr)};
}

static struct symbolic result_of(struct emulation *emulation, const struct emulation_state *state,
                                 const struct unwind_effect *effect) {
    struct symbolic base = state->registers[effect->base];
    if (effect->kind == EFFECT_SET)
        return plus(base, effect->operand);
    if (effect->kind == EFFECT_LOAD)
        return load(emulation, state, plus(base, effect->operand));
    struct symbolic other = state->registers[effect->operand];
    if (other.origin != UNWIND_ZERO)
        return symbolic_unknown;
    return plus(base, effect->kind == EFFECT_ADD ? other.offset : -other.offset);
}

static void clobber(struct emulation_state *state, uint64_t registers) {
    for (; registers; registers &= registers - 1)
        state->registers[__builtin_ctzll(registers)] = symbolic_unknown;
}

void emulation_run(struct emulation *emulation, const struct unwind_instruction *instruction,
                   struct emulation_state *state) {
    for (unsigned i = 0; i < instruction->effect_count; i++) {
        const struct unwind_effect *effect = &instruction->effects[i];
        struct symbolic *reg = &state->registers[effect->reg];
        if (effect->kind == EFFECT_STORE)
            store(emulation->abi, state, plus(state->registers[effect->base], effect->operand),
                  *reg);
        else if (effect->reg < UNWIND_REGISTERS)
            *reg = result_of(emulation, state, effect);
    }
    clobber(state, instruction->clobbered);
    /* A realigned sp is unrelated to the old one, but what is pushed there is found again. */
    if (instruction->clobbered & unwind_bit(emulation->abi->sp)) {
        struct symbolic unique = {UNWIND_OTHER, (int32_t)emulation->words.count};
        state->registers[emulation->abi->sp] =
            (struct symbolic){FIRST_WORD + map_intern(&emulation->words, unique)};
    }
}

void emulation_call(const struct unwind_abi *abi, struct emulation_state *state) {
    clobber(state, (unwind_bit(abi->count) - 1) & ~abi->preserved & ~unwind_bit(abi->sp));
}

/* Where the value is now that a register had on entry. The CFA is `above` the sp of then. */
static struct unwind_place place_since_entry(const struct unwind_abi *abi,
                                             const struct emulation_state *state, unsigned number,
                                             int32_t above) {
    struct symbolic sp = state->registers[abi->sp];
    for (uint32_t i = 0; i < state->slot_count; i++) {
        const struct emulation_slot *slot = &state->slots[i];
        if (is_initial(slot->value, number) && slot->addr.origin == abi->sp &&
            slot->addr.offset < 0 && (sp.origin != abi->sp || slot->addr.offset >= sp.offset))
            return (struct unwind_place){PLACE_AT_CFA, .value = slot->addr.offset - above};
    }
    if (!is_initial(state->registers[number], number))
        return (struct unwind_place){PLACE_UNDEFINED};
    return number == abi->link ? (struct unwind_place){PLACE_REGISTER_PLUS, abi->link}
                               : (struct unwind_place){PLACE_SAME};
}

bool emulation_row_since_entry(const struct unwind_abi *abi, const struct emulation_state *state,
                               struct unwind_row *ret) {
    *ret = unwind_entry_row(abi);
    int32_t above = ret->cfa.value;
    uint16_t base = state->registers[abi->sp].origin == abi->sp ? abi->sp : abi->fp;
    struct symbolic held = state->registers[base];
    if (held.origin != abi->sp || held.offset > 0)
        return false;
    ret->cfa = (struct unwind_place){PLACE_REGISTER_PLUS, base, above - held.offset};
    for (unsigned number = 0; number < abi->count; number++)
        if (abi->preserved & unwind_bit(number))
            ret->registers[number] = place_since_entry(abi, state, number, above);
    if (abi->link != UNWIND_NO_REGISTER)
        ret->registers[abi->pc] = place_since_entry(abi, state, abi->link, above);
    return ret->registers[abi->pc].kind != PLACE_UNDEFINED;
}

static struct symbolic address_of(const struct emulation *emulation, struct symbolic word) {
    return word.origin < FIRST_WORD ? symbolic_unknown
                                    : emulation->words.at[word.origin - FIRST_WORD].key;
}

static bool is_in_frame(const struct unwind_abi *abi, struct symbolic addr) {
    return addr.origin == abi->sp || addr.origin == abi->fp;
}

/* Where a value was at the start. */
static struct unwind_place place_at_start(const struct emulation *emulation, struct symbolic value,
                                          struct symbolic cfa, struct unwind_table *table) {
    struct symbolic addr = address_of(emulation, value);
    if (value.origin < UNWIND_REGISTERS)
        return (struct unwind_place){PLACE_REGISTER_PLUS, (uint16_t)value.origin, value.offset};
    if (addr.origin == cfa.origin && !value.offset)
        return (struct unwind_place){PLACE_AT_CFA, .value = addr.offset - cfa.offset};
    if (!is_in_frame(emulation->abi, addr))
        return (struct unwind_place){PLACE_UNDEFINED};
    struct unwind_expression expression = {4,
                                           {{(uint64_t)addr.offset, DW_OP_bregx, addr.origin},
                                            {0, DW_OP_deref},
                                            {(uint64_t)value.offset, DW_OP_constu},
                                            {0, DW_OP_plus}}};
    return (struct unwind_place){PLACE_EXPRESSION,
                                 .value = unwind_table_add_expression(table, &expression)};
}

bool emulation_row_until_return(struct emulation *emulation, const struct emulation_state *state,
                                unsigned popped, struct unwind_table *table, struct symbolic *cfa,
                                struct unwind_row *ret) {
    const struct unwind_abi *abi = emulation->abi;
    *ret = unwind_entry_row(abi);
    struct symbolic sp = state->registers[abi->sp];
    *cfa = plus(sp, ret->cfa.value + (int64_t)popped);
    /* While GCC realigns the stack, a register holds the CFA itself. Any other origin is the stack
     * of another coroutine, or that of a jump buffer. */
    bool is_held = cfa->origin < UNWIND_REGISTERS && !cfa->offset;
    if (!is_held && !is_in_frame(abi, *cfa) && !is_in_frame(abi, address_of(emulation, *cfa)))
        return false;
    struct symbolic pc =
        abi->link == UNWIND_NO_REGISTER ? load(emulation, state, sp) : state->registers[abi->link];
    ret->cfa = place_at_start(emulation, *cfa, symbolic_unknown, table);
    for (unsigned number = 0; number < abi->count; number++)
        if (abi->preserved & unwind_bit(number) && !is_initial(state->registers[number], number))
            ret->registers[number] =
                place_at_start(emulation, state->registers[number], *cfa, table);
    struct unwind_place *place = &ret->registers[abi->pc];
    *place = place_at_start(emulation, pc, *cfa, table);
    return is_initial(pc, abi->link) || (place->kind == PLACE_AT_CFA && place->value < 0);
}
