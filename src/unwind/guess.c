#include "unwind/guess.h"

enum {
    CONVINCING_STEPS = 4, /* of a trial that then runs off the copy */
    SAVED_REGISTERS = 16, /* the words below a return address that may hold the caller's fp */
    FURTHER_WORDS = 256,
    LOWEST_CODE = 4096,
};

enum verdict {
    REFUTED,
    UNDECIDED,
    SOUND,
    WHOLE,
};

struct search {
    struct unwinder *unwinder;
    struct unwind_guesser *guesser;
    const struct unwind_frame *callee;
    uint64_t sp, fp;      /* the callee's; fp is 0 if not known */
    uint64_t record_slot; /* of the return address in the frame record; 0 if there is none */
};

struct candidate {
    uint64_t addr;
    uint64_t slot; /* where it lies; 0 for the link register */
    struct unwind_site site;
    enum unwind_link link;
};

static enum unwind_link link_to_callee(const struct search *search, uint64_t addr,
                                       const struct unwind_site *site) {
    const struct unwinder *unwinder = search->unwinder;
    if (site->arrival != ARRIVAL_CALL)
        return site->arrival == ARRIVAL_PLANTED ? LINK_POSSIBLE : LINK_UNLIKELY;
    uint64_t callee = search->callee->registers.value[unwinder->abi->pc] - !search->callee->exact;
    return unwinder->code.link(unwinder->code.context, addr, callee);
}

static bool candidate_of(const struct search *search, uint64_t word, uint64_t slot,
                         struct candidate *ret) {
    uint64_t addr = word & search->unwinder->address_mask;
    const struct unwind_site *site =
        addr < LOWEST_CODE ? NULL : unwind_return_site(search->unwinder, addr);
    if (!site)
        return false;
    *ret = (struct candidate){addr, slot, *site};
    ret->link = link_to_callee(search, addr, &ret->site);
    return true;
}

static bool candidate_at(const struct search *search, uint64_t slot, struct candidate *ret) {
    uint64_t word;
    return unwind_read(&search->unwinder->stack, slot, &word) &&
           candidate_of(search, word, slot, ret);
}

/* Sets `*used_fp` if another frame pointer might have led elsewhere. */
static enum verdict run_trial(const struct search *search, const struct candidate *candidate,
                              struct unwind_frame frame, bool *used_fp) {
    for (unsigned steps = 0; search->guesser->budget; steps++) {
        search->guesser->budget--;
        *used_fp |= frame.site.rule.kind == RULE_FP || frame.site.rule.kind == RULE_ROW;
        switch (unwind_step(search->unwinder, &frame)) {
        case UNWIND_OK:
            break;
        case UNWIND_OUTERMOST:
            return WHOLE;
        case UNWIND_NO_RULE:
            return SOUND;
        case UNWIND_BAD:
            return REFUTED;
        default:
            return steps >= CONVINCING_STEPS ? SOUND : UNDECIDED;
        }
        /* The remains of an earlier call from the same place unwind well too, but into the very
         * return address that is being looked for. */
        uint64_t pc = frame.registers.value[search->unwinder->abi->pc];
        if (candidate->link != LINK_DIRECT &&
            link_to_callee(search, pc, &frame.site) == LINK_DIRECT)
            return REFUTED;
    }
    return REFUTED;
}

static struct unwind_frame caller_frame(const struct search *search,
                                        const struct candidate *candidate, uint64_t fp) {
    const struct unwind_abi *abi = search->unwinder->abi;
    const struct unwind_rule *rule = &candidate->site.rule;
    uint64_t sp = candidate->slot ? candidate->slot + UNWIND_WORD : search->sp;
    if (abi->record_floats) {
        /* The return address can be anywhere in a frame, so it does not tell where that ends.
         * The caller's own record does. */
        sp = roundup(sp, 16);
        if (rule->kind == RULE_SP && unwind_saves_record(rule) && fp >= sp)
            sp = MAX(sp, fp - (uint64_t)rule->fp_offset - (uint64_t)rule->cfa_offset);
    }
    struct unwind_frame frame = {.site = candidate->site};
    frame.registers.vector_granules = search->callee->registers.vector_granules;
    unwind_set(&frame.registers, abi->pc, candidate->addr);
    unwind_set(&frame.registers, abi->sp, sp);
    unwind_set(&frame.registers, abi->fp, fp);
    return frame;
}

/* The callee may have left the frame pointer alone, or saved it and used it for something else. */
static enum verdict judge(const struct search *search, const struct candidate *candidate,
                          struct unwind_frame *ret) {
    struct unwind_stack *stack = &search->unwinder->stack;
    uint64_t slot = candidate->slot, fp = search->fp;
    bool in_record = slot && slot == search->record_slot;
    bool used_fp = search->unwinder->abi->record_floats;
    if (in_record)
        unwind_read(stack, search->fp, &fp);
    *ret = caller_frame(search, candidate, fp);
    enum verdict best = run_trial(search, candidate, *ret, &used_fp);
    if (in_record || !used_fp || !slot)
        return best;
    for (uint64_t below = 1; below <= SAVED_REGISTERS && best < SOUND; below++) {
        if (!unwind_read(stack, slot - below * UNWIND_WORD, &fp))
            break;
        if (fp <= slot || fp - stack->start >= stack->size)
            continue;
        struct unwind_frame frame = caller_frame(search, candidate, fp);
        enum verdict verdict = run_trial(search, candidate, frame, &used_fp);
        if (verdict > best) {
            best = verdict;
            *ret = frame;
        }
    }
    return best;
}

/* After a call has returned, the link register points into the function itself. */
static bool try_link_register(const struct search *search, const struct candidate *recorded,
                              struct unwind_frame *ret) {
    const struct unwind_registers *registers = &search->callee->registers;
    unsigned link = search->unwinder->abi->link;
    struct candidate candidate;
    if (!unwind_knows(registers, link) ||
        !candidate_of(search, registers->value[link], 0, &candidate))
        return false;
    bool likely = candidate.link >= LINK_POSSIBLE ||
                  (candidate.link == LINK_RECURSIVE &&
                   candidate.site.rule.kind != search->callee->site.rule.kind);
    return likely && candidate.addr != recorded->addr && judge(search, &candidate, ret) != REFUTED;
}

/* Takes the nearest candidate that is sound, or failing that the nearest that may be. */
static bool scan(const struct search *search, enum unwind_link least, struct candidate *taken,
                 struct unwind_frame *ret) {
    const struct unwind_stack *stack = &search->unwinder->stack;
    bool has_fallback = false;
    for (uint64_t slot = roundup(search->sp, UNWIND_WORD);
         slot - stack->start < stack->size && search->guesser->budget; slot += UNWIND_WORD) {
        struct candidate candidate;
        struct unwind_frame frame;
        bool in_record = slot == search->record_slot;
        if (!candidate_at(search, slot, &candidate) || (candidate.link < least && !in_record))
            continue;
        enum verdict verdict = judge(search, &candidate, &frame);
        bool vouched_for = candidate.link == LINK_DIRECT || in_record;
        bool settled = verdict >= (vouched_for ? UNDECIDED : has_fallback ? WHOLE : SOUND);
        if (settled || (verdict == UNDECIDED && !has_fallback && !search->guesser->cautious)) {
            *taken = candidate;
            *ret = frame;
            has_fallback = true;
        }
        if (settled)
            break;
    }
    return has_fallback;
}

/* If all that speaks for a candidate is an indirect call, a direct one a little further up
 * outweighs it. So does the frame record, if the candidate has no unwind data to be tried by. */
static void look_further(const struct search *search, const struct candidate *taken,
                         struct unwind_frame *ret) {
    if (taken->link == LINK_DIRECT || taken->slot == search->record_slot ||
        search->callee->site.arrival == ARRIVAL_UNKNOWN)
        return;
    uint64_t record_slot = taken->site.rule.kind == RULE_NONE ? search->record_slot : 0;
    for (uint64_t above = 1; above <= FURTHER_WORDS; above++) {
        struct candidate candidate;
        struct unwind_frame frame;
        uint64_t slot = taken->slot + above * UNWIND_WORD;
        if (candidate_at(search, slot, &candidate) &&
            candidate.link >= (slot == record_slot ? LINK_RECURSIVE : LINK_DIRECT) &&
            judge(search, &candidate, &frame) != REFUTED) {
            *ret = frame;
            return;
        }
    }
}

static bool search_stack(const struct search *search, enum unwind_link least,
                         struct unwind_frame *ret) {
    struct candidate taken;
    if (!scan(search, least, &taken, ret))
        return false;
    look_further(search, &taken, ret);
    return true;
}

bool unwind_guess(struct unwinder *unwinder, struct unwind_guesser *guesser,
                  struct unwind_frame *frame) {
    const struct unwind_abi *abi = unwinder->abi;
    struct search search = {unwinder, guesser, frame, .sp = frame->registers.value[abi->sp]};
    search.fp = unwind_knows(&frame->registers, abi->fp) ? frame->registers.value[abi->fp] : 0;
    struct candidate recorded = {0};
    uint64_t next_fp = 0;
    if (search.fp >= search.sp && search.fp % UNWIND_WORD == 0 &&
        unwind_read(&unwinder->stack, search.fp, &next_fp) &&
        candidate_at(&search, search.fp + UNWIND_WORD, &recorded))
        search.record_slot = recorded.slot;

    struct unwind_frame caller;
    /* Within a JIT that keeps frame pointers there is nothing to check, and nothing to scan for. */
    bool within_jit = frame->site.arrival == ARRIVAL_UNKNOWN &&
                      recorded.site.arrival == ARRIVAL_UNKNOWN && next_fp > search.fp;
    if (within_jit)
        caller = caller_frame(&search, &recorded, next_fp);
    else if (!try_link_register(&search, &recorded, &caller) &&
             !search_stack(&search, recorded.link == LINK_DIRECT ? LINK_DIRECT : LINK_RECURSIVE,
                           &caller))
        return false;
    *frame = caller;
    return true;
}
