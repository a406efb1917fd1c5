#include "unwind/step.h"

/* A larger frame comes from a register that held something else. */
#define MAX_FRAME_BYTES (UINT64_C(1) << 32)

/* Only an interrupted function can have no frame at all, so every walk ends. */
static bool makes_progress(const struct unwind_frame *frame, uint64_t sp, uint64_t caller_sp) {
    return caller_sp - sp < MAX_FRAME_BYTES && (caller_sp > sp || frame->exact);
}

static enum unwind_status arrive(const struct unwinder *unwinder, struct unwind_frame *frame,
                                 uint64_t pc, bool exact) {
    if (!pc)
        return exact ? UNWIND_BAD : UNWIND_NULL_RETURN;
    const struct unwind_site *site = exact ? unwinder->code.find(unwinder->code.context, pc, true)
                                           : unwind_return_site(unwinder, pc);
    if (!site)
        return UNWIND_BAD;
    frame->site = *site;
    frame->exact = exact;
    return UNWIND_OK;
}

static enum unwind_status step_by_rule(struct unwinder *unwinder, struct unwind_frame *frame) {
    const struct unwind_abi *abi = unwinder->abi;
    struct unwind_registers *registers = &frame->registers;
    const struct unwind_rule *rule = &frame->site.rule;
    unsigned base = rule->kind == RULE_SP ? abi->sp : abi->fp;
    if (!unwind_knows(registers, base) ||
        (!rule->return_offset && !unwind_knows(registers, abi->link)))
        return UNWIND_NEEDS_REGISTER;
    uint64_t sp = registers->value[abi->sp], fp = registers->value[abi->fp], pc;
    uint64_t cfa = registers->value[base] + (uint64_t)rule->cfa_offset;
    if (!makes_progress(frame, sp, cfa))
        return UNWIND_BAD;
    if (!rule->return_offset)
        pc = registers->value[abi->link];
    else if (!unwind_read(&unwinder->stack, cfa + (uint64_t)rule->return_offset, &pc))
        return UNWIND_OFF_COPY;

    /* Compilers do not describe an epilogue's pops: what lies below sp is back in its register. */
    uint64_t fp_addr = cfa + (uint64_t)rule->fp_offset;
    bool knows_fp = rule->fp_offset && fp_addr >= sp ? unwind_read(&unwinder->stack, fp_addr, &fp)
                                                     : unwind_knows(registers, abi->fp);
    pc &= unwinder->address_mask;
    enum unwind_status status = arrive(unwinder, frame, pc, false);
    if (status != UNWIND_OK)
        return status;
    registers->known = knows_fp ? unwind_bit(abi->fp) : 0;
    registers->value[abi->fp] = fp;
    unwind_set(registers, abi->sp, cfa);
    unwind_set(registers, abi->pc, pc);
    return UNWIND_OK;
}

static enum unwind_status step_by_row(struct unwinder *unwinder, struct unwind_frame *frame) {
    const struct unwind_abi *abi = unwinder->abi;
    const struct unwind_table *table = unwinder->code.table;
    const struct unwind_row *row = &table->rows.at[frame->site.rule.row].key;
    struct unwind_registers caller;
    enum unwind_status status =
        unwind_row_apply(table, abi, row, &frame->registers, &unwinder->stack, &caller);
    if (status != UNWIND_OK)
        return status;
    /* A signal handler may run on a stack of its own, anywhere. */
    if (!row->is_signal &&
        !makes_progress(frame, frame->registers.value[abi->sp], caller.value[abi->sp]))
        return UNWIND_BAD;
    caller.value[abi->pc] &= unwinder->address_mask;
    status = arrive(unwinder, frame, caller.value[abi->pc], row->is_signal);
    if (status != UNWIND_OK)
        return status;
    /* OpenSSL keeps a CFA in a scratch register across calls of helpers that leave it alone. */
    if (frame->site.rule.kind == RULE_ROW) {
        struct unwind_place cfa = table->rows.at[frame->site.rule.row].key.cfa;
        if (cfa.kind == PLACE_REGISTER_PLUS && !(abi->preserved & unwind_bit(cfa.base)) &&
            !unwind_knows(&caller, cfa.base) && unwind_knows(&frame->registers, cfa.base))
            unwind_set(&caller, cfa.base, frame->registers.value[cfa.base]);
    }
    frame->registers = caller;
    return UNWIND_OK;
}

enum unwind_status unwind_step(struct unwinder *unwinder, struct unwind_frame *frame) {
    unsigned kind = frame->site.rule.kind, result = unwinder->abi->result;
    if (kind == RULE_OUTERMOST ||
        (frame->site.after_clone && unwind_knows(&frame->registers, result) &&
         !frame->registers.value[result]))
        return UNWIND_OUTERMOST;
    if (kind == RULE_NONE)
        return UNWIND_NO_RULE;
    return kind == RULE_ROW || unwinder->all_registers ? step_by_row(unwinder, frame)
                                                       : step_by_rule(unwinder, frame);
}
