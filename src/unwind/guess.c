#include "unwind/guess.h"

enum {
    SMALL_FRAME_WORDS = 2, /* a return address and one saved register */
    LARGE_FRAME_WORDS = 512,
};

struct candidate {
    uint64_t addr;
    struct unwind_site site;
    enum unwind_link link; /* to the frame whose caller is sought */
};

static bool candidate_of(const struct unwinder *unwinder, const struct unwind_frame *callee,
                         uint64_t word, struct candidate *ret) {
    uint64_t addr = word & unwinder->address_mask;
    const struct unwind_site *site = unwind_return_site(unwinder, addr);
    if (!site)
        return false;
    *ret = (struct candidate){addr, *site, LINK_POSSIBLE};
    if (site->arrival == ARRIVAL_CALL)
        ret->link =
            unwinder->code.link(unwinder->code.context, addr,
                                callee->registers.value[unwinder->abi->pc] - !callee->exact);
    return ret->link != LINK_UNLIKELY;
}

static bool candidate_at(struct unwinder *unwinder, const struct unwind_frame *callee,
                         uint64_t slot, struct candidate *ret) {
    uint64_t word;
    return unwind_read(&unwinder->stack, slot, &word) && candidate_of(unwinder, callee, word, ret);
}

/* Takes a candidate, if its own caller can be found from there. `fp` is NULL if not known. */
static bool return_to(struct unwinder *unwinder, const struct candidate *candidate, uint64_t sp,
                      const uint64_t *fp, struct unwind_frame *frame) {
    const struct unwind_abi *abi = unwinder->abi;
    const struct unwind_rule *rule = &candidate->site.rule;
    /* A record can be anywhere in a frame, so it does not tell where that ends. The caller's own
     * record does. */
    if (abi->record_floats && fp && *fp >= sp && rule->kind == RULE_SP && unwind_saves_record(rule))
        sp = MAX(sp, *fp - (uint64_t)rule->fp_offset - (uint64_t)rule->cfa_offset);
    struct unwind_frame caller = {.site = candidate->site};
    caller.registers.vector_granules = frame->registers.vector_granules;
    unwind_set(&caller.registers, abi->pc, candidate->addr);
    unwind_set(&caller.registers, abi->sp, sp);
    if (fp)
        unwind_set(&caller.registers, abi->fp, *fp);
    struct unwind_frame trial = caller;
    enum unwind_status status = unwind_step(unwinder, &trial);
    if (status == UNWIND_BAD || status == UNWIND_NULL_RETURN)
        return false;
    *frame = caller;
    return true;
}

/* Whether some word from `sp` up to `end` could be the return address too. */
static bool has_rival(struct unwinder *unwinder, const struct unwind_frame *frame, uint64_t sp,
                      uint64_t end) {
    if (end - sp > (uint64_t)LARGE_FRAME_WORDS * UNWIND_WORD)
        return true;
    /* A direct call seldom leads to code made at run time, but by tail calls to any in a file. */
    for (uint64_t slot = sp; slot < end; slot += UNWIND_WORD) {
        struct candidate rival = {0};
        if ((candidate_at(unwinder, frame, slot, &rival) ||
             frame->site.arrival != ARRIVAL_UNKNOWN) &&
            rival.site.arrival >= ARRIVAL_CALL)
            return true;
    }
    return false;
}

static bool take_record(struct unwinder *unwinder, struct unwind_frame *frame) {
    const struct unwind_abi *abi = unwinder->abi;
    const struct unwind_registers *registers = &frame->registers;
    uint64_t sp = registers->value[abi->sp], fp = registers->value[abi->fp], next_fp;
    struct candidate recorded, linked;
    if (!unwind_knows(registers, abi->fp) || fp < sp || fp % UNWIND_WORD ||
        !unwind_read(&unwinder->stack, fp, &next_fp) ||
        !candidate_at(unwinder, frame, fp + UNWIND_WORD, &recorded))
        return false;
    /* If this frame keeps no record, it is an outer one's, and the true caller comes before it. */
    bool within_jit = recorded.site.arrival == ARRIVAL_UNKNOWN;
    if (within_jit ? next_fp <= fp
                   : recorded.link != LINK_DIRECT && has_rival(unwinder, frame, sp, fp))
        return false;
    if (unwind_knows(registers, abi->link) &&
        candidate_of(unwinder, frame, registers->value[abi->link], &linked) &&
        linked.addr != recorded.addr && linked.site.arrival == ARRIVAL_CALL &&
        linked.link != LINK_RECURSIVE)
        return false;
    return return_to(unwinder, &recorded, fp + UNWIND_WORD + UNWIND_WORD, &next_fp, frame);
}

/* A frame this small has no room for what an ended call left behind. */
static bool take_nearest(struct unwinder *unwinder, struct unwind_frame *frame) {
    const struct unwind_abi *abi = unwinder->abi;
    const struct unwind_registers *registers = &frame->registers;
    uint64_t sp = registers->value[abi->sp], saved = registers->value[abi->fp];
    const uint64_t *fp = unwind_knows(registers, abi->fp) ? &saved : NULL;
    struct candidate nearest;
    if (abi->link != UNWIND_NO_REGISTER)
        return unwind_knows(registers, abi->link) &&
               candidate_of(unwinder, frame, registers->value[abi->link], &nearest) &&
               nearest.site.arrival == ARRIVAL_CALL && return_to(unwinder, &nearest, sp, fp, frame);
    for (uint64_t words = 0; words < SMALL_FRAME_WORDS; words++) {
        uint64_t slot = sp + words * UNWIND_WORD;
        if (candidate_at(unwinder, frame, slot, &nearest))
            return nearest.site.arrival == ARRIVAL_CALL &&
                   return_to(unwinder, &nearest, slot + UNWIND_WORD, words ? NULL : fp, frame);
    }
    return false;
}

bool unwind_guess(struct unwinder *unwinder, struct unwind_frame *frame) {
    return take_record(unwinder, frame) ||
           (frame->site.arrival == ARRIVAL_UNKNOWN && take_nearest(unwinder, frame));
}
