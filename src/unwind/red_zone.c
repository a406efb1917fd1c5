#include "unwind/red_zone.h"

enum {
    RED_ZONE_BYTES = 128,
    MAX_FRAME_BYTES = 8192,
    TRIAL_STEPS = 8,
    CONVINCING_STEPS = 3, /* of a trial that runs off the copy or out of unwind data */
};

bool unwind_missed_red_zone(const struct unwind_stack *stack) {
    return stack->start - stack->missed - 1 < RED_ZONE_BYTES;
}

static uint64_t address_in(const struct unwinder *unwinder, const struct unwind_frame *frame) {
    return frame->registers.value[unwinder->abi->pc] - !frame->exact;
}

static enum unwind_link link_of(const struct unwinder *unwinder, const struct unwind_frame *caller,
                                uint64_t callee) {
    if (caller->exact || caller->site.arrival != ARRIVAL_CALL)
        return LINK_POSSIBLE;
    return unwinder->code.link(unwinder->code.context, caller->registers.value[unwinder->abi->pc],
                               callee);
}

/* The remains of an earlier call give themselves away by leading to a call that cannot have entered
 * the function below it. */
static bool leads_on(struct unwinder *trial, struct unwind_frame frame) {
    for (unsigned steps = 0; steps < TRIAL_STEPS; steps++) {
        uint64_t callee = address_in(trial, &frame);
        enum unwind_status status = unwind_step(trial, &frame);
        if (status != UNWIND_OK)
            return status == UNWIND_OUTERMOST ||
                   (status != UNWIND_BAD && steps >= CONVINCING_STEPS);
        if (steps < CONVINCING_STEPS && link_of(trial, &frame, callee) == LINK_UNLIKELY)
            return false;
    }
    return true;
}

bool unwind_past_red_zone(const struct unwinder *unwinder, struct unwind_frame *frame) {
    const struct unwind_abi *abi = unwinder->abi;
    const struct unwind_table *table = unwinder->code.table;
    struct unwind_row row = table->rows.at[frame->site.rule.row].key;
    if (row.registers[abi->pc].kind != PLACE_AT_CFA)
        return false;
    struct unwinder trial = *unwinder;
    trial.all_registers = true;
    uint64_t first_slot = frame->registers.value[abi->sp] + (uint64_t)row.registers[abi->pc].value;
    uint64_t leaf = address_in(unwinder, frame);
    struct unwind_frame found = {0};
    enum unwind_link best = LINK_UNLIKELY;
    for (int32_t size = UNWIND_WORD; size <= MAX_FRAME_BYTES; size += UNWIND_WORD) {
        uint64_t pc;
        const struct unwind_site *site = unwind_read(&trial.stack, first_slot + (uint64_t)size, &pc)
                                             ? unwind_return_site(&trial, pc)
                                             : NULL;
        if (!site || !site->direct_call)
            continue;
        struct unwind_frame caller = {.site = *site};
        row.cfa = (struct unwind_place){PLACE_REGISTER_PLUS, abi->sp, size};
        if (unwind_row_apply(table, abi, &row, &frame->registers, &trial.stack,
                             &caller.registers) != UNWIND_OK)
            continue;
        enum unwind_link link = link_of(&trial, &caller, leaf);
        if (link < (best < LINK_POSSIBLE ? LINK_POSSIBLE : LINK_DIRECT) ||
            !leads_on(&trial, caller))
            continue;
        if (best == LINK_DIRECT)
            return false;
        best = link;
        found = caller;
    }
    if (best < LINK_POSSIBLE)
        return false;
    *frame = found;
    return true;
}
