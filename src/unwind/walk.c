#include "unwind/walk.h"

#include "unwind/guess.h"
#include "unwind/red_zone.h"

enum {
    SIGNAL_FRAME_BYTES = 64 << 10, /* at most, with every vector register */
    LOWEST_STACK = 64 << 10,
    LARGEST_FRAME_BYTES = 1 << 30,
};

struct walk {
    struct unwinder *unwinder;
    const struct unwind_sample *sample;
    struct unwind_result *result;
    struct unwind_frame frame; /* the outermost so far */
};

static bool is_full(const struct walk *walk) {
    return walk->result->count == UNWIND_MAX_FRAMES;
}

static void emit(struct walk *walk, bool guessed) {
    const struct unwind_frame *frame = &walk->frame;
    unsigned sp = walk->unwinder->abi->sp;
    walk->result->entries[walk->result->count++] = (struct unwind_entry){
        .addr = frame->registers.value[walk->unwinder->abi->pc],
        .label = frame->site.label,
        .exact = frame->exact,
        .guessed = guessed,
        .sp = unwind_knows(&frame->registers, sp) ? frame->registers.value[sp] : 0,
    };
}

/* Returns false if the pc is in no known code. */
static bool start(struct walk *walk) {
    const struct unwinder *unwinder = walk->unwinder;
    struct unwind_frame *frame = &walk->frame;
    frame->registers = walk->sample->registers;
    frame->exact = true;
    const struct unwind_site *site = unwinder->code.find(
        unwinder->code.context, frame->registers.value[unwinder->abi->pc], true);
    frame->site = site ? *site : (struct unwind_site){0};
    walk->result->count = 0;
    walk->result->wanted_addr = walk->result->wanted_slot = 0;
    walk->result->on_coroutine = false;
    walk->result->ends_in_chain = false;
    emit(walk, false);
    return site;
}

/* Whether the frame pointer points to this frame's own record, so that the next address of the
 * chain is in its caller. */
static bool owns_frame_pointer(const struct walk *walk) {
    const struct unwind_abi *abi = walk->unwinder->abi;
    const struct unwind_registers *registers = &walk->frame.registers;
    const struct unwind_rule *rule = &walk->frame.site.rule;
    if (walk->frame.site.keeps_record)
        return true;
    if (!unwind_saves_record(rule))
        return false;
    if (rule->kind == RULE_FP)
        return rule->cfa_offset == -rule->fp_offset;
    if (unwind_knows(registers, abi->sp) && unwind_knows(registers, abi->fp))
        return registers->value[abi->fp] ==
               registers->value[abi->sp] + (uint64_t)rule->cfa_offset + (uint64_t)rule->fp_offset;
    return abi->record_floats && !walk->frame.exact;
}

static enum unwind_end end_of(struct walk *walk, enum unwind_status status) {
    if (status == UNWIND_OFF_COPY) {
        walk->result->wanted_addr = walk->unwinder->stack.missed;
        if (walk->frame.site.rule.return_offset)
            walk->result->wanted_slot = walk->result->wanted_addr;
        return END_OFF_COPY;
    }
    walk->result->wanted_addr = UINT64_MAX;
    return status == UNWIND_NO_RULE ? END_NO_RULE : END_BAD_FRAME;
}

/* Whether a step failed because the frame, or its caller's, is not on the stack that was copied.
 * `callee_sp` is the stack pointer of the frame before. */
static bool has_left_stack(const struct walk *walk, uint64_t callee_sp) {
    const struct unwinder *unwinder = walk->unwinder;
    const struct unwind_frame *frame = &walk->frame;
    const struct unwind_result *result = walk->result;
    uint64_t sp = frame->registers.value[unwinder->abi->sp];
    if (result->count == 1 || result->entries[result->count - 1].guessed)
        return false;
    if (frame->exact) /* a signal interrupted it */
        return sp - callee_sp > SIGNAL_FRAME_BYTES;
    if (frame->site.rule.kind != RULE_FP && frame->site.rule.kind != RULE_ROW)
        return false;
    struct unwind_place cfa = unwinder->code.table->rows.at[frame->site.rule.row].key.cfa;
    if (cfa.kind != PLACE_REGISTER_PLUS || !unwind_knows(&frame->registers, cfa.base))
        return false;
    uint64_t base = frame->registers.value[cfa.base];
    return base >= LOWEST_STACK && base % UNWIND_WORD == 0 &&
           base - unwinder->stack.start > LARGEST_FRAME_BYTES;
}

/* Where the site's rule is missing, wrong, or based on a register that is not known, the machine
 * code may give another. */
static enum unwind_status step(struct unwinder *unwinder, struct unwind_frame *frame,
                               int64_t *return_offset) {
    *return_offset = frame->site.rule.return_offset;
    enum unwind_status status = unwind_step(unwinder, frame);
    bool may_help = status == UNWIND_NO_RULE || status == UNWIND_BAD ||
                    (status == UNWIND_NULL_RETURN && frame->exact) ||
                    (status == UNWIND_NEEDS_REGISTER && unwinder->all_registers);
    if (!may_help || !unwinder->code.derive)
        return status;
    struct unwind_frame again = *frame;
    again.site.rule = unwinder->code.derive(
        unwinder->code.context, frame->registers.value[unwinder->abi->pc], frame->exact);
    *return_offset = again.site.rule.return_offset;
    enum unwind_status second = unwind_step(unwinder, &again);
    if (second == UNWIND_OK)
        *frame = again;
    bool needs_more = second == UNWIND_OFF_COPY || second == UNWIND_NEEDS_REGISTER;
    if (status == UNWIND_NO_RULE && needs_more)
        frame->site.rule = again.site.rule;
    return second == UNWIND_OK || (status == UNWIND_NO_RULE && needs_more) ? second : status;
}

static struct unwind_entry *last_entry(const struct walk *walk) {
    return &walk->result->entries[walk->result->count - 1];
}

/* Steps through frames for as long as a runtime knows them. UNWIND_OK if one is not its own. */
static enum unwind_status follow_runtime(struct walk *walk) {
    const struct unwind_code *code = &walk->unwinder->code;
    while (code->step && walk->frame.site.arrival == ARRIVAL_UNKNOWN && !is_full(walk)) {
        uint64_t slot = 0;
        enum unwind_status status =
            code->step(code->context, &walk->frame, last_entry(walk), &slot);
        if (status != UNWIND_OK)
            return status == UNWIND_NO_RULE ? UNWIND_OK : status;
        emit(walk, false);
        last_entry(walk)->slot = slot;
    }
    return UNWIND_OK;
}

static enum unwind_end follow_copy(struct walk *walk) {
    struct unwinder *unwinder = walk->unwinder;
    bool prefer_chain = walk->sample->prefer_chain;
    const uint64_t *sp = &walk->frame.registers.value[unwinder->abi->sp];
    uint64_t callee_sp = 0;
    while (!prefer_chain || !owns_frame_pointer(walk)) {
        enum unwind_status status = follow_runtime(walk);
        if (status != UNWIND_OK)
            return status == UNWIND_OUTERMOST ? END_WHOLE : end_of(walk, status);
        if (walk->frame.site.switched_stack)
            return END_OTHER_STACK;
        uint64_t frame_sp = *sp;
        int64_t return_offset;
        bool is_jit = walk->frame.site.arrival == ARRIVAL_UNKNOWN; /* read after the sample */
        status = step(unwinder, &walk->frame, &return_offset);
        /* Coroutine libraries end their stacks with 0. In a leaf it rather shows wrong data. */
        if (status == UNWIND_OUTERMOST || (status == UNWIND_NULL_RETURN && !walk->frame.exact)) {
            walk->result->on_coroutine =
                status == UNWIND_NULL_RETURN || walk->frame.site.arrival == ARRIVAL_PLANTED;
            return END_WHOLE;
        }
        if (is_full(walk))
            return END_TOO_DEEP;
        if (status == UNWIND_NEEDS_REGISTER && !unwinder->all_registers) {
            unwinder->all_registers = true;
            start(walk);
            continue;
        }
        if (status != UNWIND_OK && has_left_stack(walk, callee_sp))
            return END_OTHER_STACK;
        if (status == UNWIND_OFF_COPY && unwind_missed_red_zone(&unwinder->stack)) {
            if (!unwind_past_red_zone(unwinder, &walk->frame))
                return END_RED_ZONE;
        } else if (status == UNWIND_OFF_COPY ||
                   (status != UNWIND_OK && !unwind_guess(unwinder, &walk->frame))) {
            return end_of(walk, status);
        }
        emit(walk, status != UNWIND_OK || is_jit);
        if (status == UNWIND_OK && return_offset && walk->frame.site.arrival == ARRIVAL_CALL)
            last_entry(walk)->slot = *sp + (uint64_t)return_offset;
        callee_sp = frame_sp;
    }
    return END_OF_CHAIN;
}

static uint64_t next_address(const struct walk *walk, struct cursor *chain) {
    return cursor_u64(chain) & walk->unwinder->address_mask;
}

static bool holds_address(const struct walk *walk, uint64_t slot, uint64_t addr) {
    uint64_t word;
    return unwind_read(&walk->unwinder->stack, slot, &word) &&
           (word & walk->unwinder->address_mask) == addr;
}

/* Retraces the kernel's steps in the copy, up to the frame pointer that the walk has reached.
 * False if they never meet. */
static bool join_chain(const struct walk *walk, struct cursor *chain) {
    const struct unwind_abi *abi = walk->unwinder->abi;
    const struct unwind_registers *first = &walk->sample->registers, *last = &walk->frame.registers;
    if (!unwind_knows(first, abi->fp) || !unwind_knows(last, abi->fp))
        return walk->result->count == 1;
    uint64_t fp = first->value[abi->fp];

    struct cursor rest = *chain;
    uint64_t addr = next_address(walk, &rest);
    if (abi->chain_has_probed_caller && walk->result->count > 1 &&
        holds_address(walk, first->value[abi->sp], addr) &&
        !holds_address(walk, fp + UNWIND_WORD, addr))
        *chain = rest;

    while (fp != last->value[abi->fp])
        if (!chain->left || !holds_address(walk, fp + UNWIND_WORD, next_address(walk, chain)) ||
            !unwind_read(&walk->unwinder->stack, fp, &fp))
            return false;
    return true;
}

/* Moves to a return address, of whose frame nothing else is known. False if it cannot be one. */
static bool return_to(struct walk *walk, uint64_t addr, bool guessed) {
    const struct unwind_site *site = unwind_return_site(walk->unwinder, addr);
    if (!site)
        return false;
    walk->frame.site = *site;
    walk->frame.exact = false;
    walk->frame.registers.known = 0;
    unwind_set(&walk->frame.registers, walk->unwinder->abi->pc, addr);
    emit(walk, guessed);
    return true;
}

/* Stops at the first address that is no return address: the rest is garbage too. */
static void follow_chain(struct walk *walk, struct cursor chain) {
    struct unwind_result *result = walk->result;
    const struct unwind_rule *rule = &walk->frame.site.rule;
    while (rule->kind != RULE_OUTERMOST && chain.left && !is_full(walk)) {
        bool certain = owns_frame_pointer(walk);
        bool likely = rule->kind == RULE_NONE || (rule->is_derived && unwind_saves_record(rule));
        if (!certain && !likely && !walk->sample->prefer_chain)
            break;
        if (!return_to(walk, next_address(walk, &chain), !certain))
            break;
        result->ends_in_chain = true;
    }
    if (rule->kind == RULE_OUTERMOST)
        result->end = END_WHOLE;
    else if (is_full(walk))
        result->end = END_TOO_DEEP;
}

/* With frame pointers on aarch64, perf samples only the link register, for a leaf's caller. */
static void follow_link_register(struct walk *walk) {
    const struct unwind_rule *rule = &walk->frame.site.rule;
    const struct unwind_registers *registers = &walk->frame.registers;
    unsigned link = walk->unwinder->abi->link;
    if (rule->kind == RULE_SP && !rule->return_offset && unwind_knows(registers, link))
        return_to(walk, registers->value[link] & walk->unwinder->address_mask, false);
}

void unwind_walk(struct unwinder *unwinder, const struct unwind_sample *sample,
                 struct unwind_result *ret) {
    struct walk walk;
    walk.unwinder = unwinder;
    walk.sample = sample;
    walk.result = ret;
    unwinder->all_registers = false;
    bool in_code = start(&walk);
    struct cursor chain = sample->chain;
    if (!unwind_knows(&sample->registers, unwinder->abi->sp)) {
        ret->end = END_OF_CHAIN;
        follow_link_register(&walk);
        follow_chain(&walk, chain);
    } else {
        ret->end = follow_copy(&walk);
        /* A runtime's code may use the frame pointer for anything. */
        bool may_follow = sample->prefer_chain || !last_entry(&walk)->tag;
        if (ret->end != END_WHOLE && may_follow && chain.left && join_chain(&walk, &chain))
            follow_chain(&walk, chain);
    }
    if (ret->end == END_NO_RULE && !in_code && ret->count == 1)
        ret->end = END_BAD_FRAME;
}
