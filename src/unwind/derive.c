#include "unwind/derive.h"

#include "unwind/emulation.h"
#include "unwind/idiom.h"

enum {
    CHUNK_BYTES = 1024,
    CHUNKS = 8,
    BUDGET = 1 << 17,         /* of instructions, for one question */
    CONFIRMING_BUDGET = 1024, /* to look for returns that disagree with the first */
    CALLEE_DEPTH = 4,         /* to which callees are followed, to see that they return */
    SWEEP_BYTES = 16 << 10,   /* on each side of an address, in search of its function's entry */
    CALL_ALIGNMENT = 16,
};

struct deriver {
    const struct unwind_abi *abi;
    struct unwind_text text;
    struct unwind_table *table;
    void (*decode)(const uint8_t code[UNWIND_INSTRUCTION_BYTES], struct unwind_instruction *ret);
    unsigned budget;
    struct chunk {
        uint64_t number; /* + 1 */
        uint8_t bytes[CHUNK_BYTES + UNWIND_INSTRUCTION_BYTES];
    } chunks[CHUNKS];
};

struct path {
    uint64_t addr;
    struct emulation_state state;
    struct symbolic call_sp; /* the highest sp at a call that may not return */
    bool after_call;         /* only padding has come since one */
    bool released;           /* the last change to sp, since any branch, raised it */
};

struct visit {
    uint64_t key; /* an address */
    struct symbolic sp;
};

/* Follows every path from a start. What comes after a call waits until nothing else is left: if
 * the call never returns, that is other code, and a true path should get there first. */
struct search {
    struct deriver *deriver;
    struct emulation emulation;
    VEC(struct path) branches, after_calls;
    size_t calls_resumed;
    MAP(struct visit) visits;
    struct path path;
    bool on_path;
};

static void decode_at(struct deriver *deriver, uint64_t addr, struct unwind_instruction *ret) {
    uint64_t number = addr / CHUNK_BYTES;
    struct chunk *chunk = &deriver->chunks[number % CHUNKS];
    if (chunk->number != number + 1) {
        *chunk = (struct chunk){number + 1};
        deriver->text.read(deriver->text.context, number * CHUNK_BYTES, chunk->bytes,
                           sizeof chunk->bytes);
    }
    *ret = (struct unwind_instruction){0};
    deriver->decode(chunk->bytes + addr % CHUNK_BYTES, ret);
}

static void search_init(struct search *search, struct deriver *deriver, uint64_t addr) {
    *search = (struct search){deriver, {deriver->abi}, .on_path = true};
    search->path.addr = addr;
    search->path.call_sp = symbolic_unknown;
    emulation_start(&search->path.state);
}

static void search_deinit(struct search *search) {
    map_free(&search->emulation.words);
    vec_free(&search->branches);
    vec_free(&search->after_calls);
    map_free(&search->visits);
}

static struct symbolic *sp_of(struct search *search) {
    return &search->path.state.registers[search->deriver->abi->sp];
}

/* False if the path brings nothing new. Where paths meet with different stack pointers, as after
 * alloca, it goes on with an unknown one. */
static bool visit(struct search *search) {
    size_t count = search->visits.count;
    struct visit *visit = map_put(&search->visits, search->path.addr);
    struct symbolic *sp = sp_of(search);
    if (search->visits.count == count) {
        if (search->path.after_call || symbolic_equal(visit->sp, *sp) ||
            visit->sp.origin == UNWIND_OTHER)
            return false;
        *sp = symbolic_unknown;
    }
    visit->sp = *sp;
    return true;
}

/* Moves to the next instruction of any path, which has not been run yet. */
static bool search_next(struct search *search, struct unwind_instruction *ret) {
    for (; search->deriver->budget; search->on_path = false) {
        if (!search->on_path && search->branches.count)
            search->path = search->branches.at[--search->branches.count];
        else if (!search->on_path && search->calls_resumed < search->after_calls.count)
            search->path = search->after_calls.at[search->calls_resumed++];
        else if (!search->on_path)
            return false;
        search->deriver->budget--;
        if (visit(search)) {
            search->on_path = false;
            decode_at(search->deriver, search->path.addr, ret);
            return true;
        }
    }
    return false;
}

static bool is_call(const struct unwind_instruction *instruction) {
    return instruction->flow == NEXT_CALL || instruction->flow == NEXT_INDIRECT_CALL;
}

static bool may_return(const struct deriver *deriver, uint64_t target) {
    const struct unwind_text *text = &deriver->text;
    return !text->never_returns || !text->never_returns(text->context, target);
}

/* Runs the instruction that search_next gave. Without this, its path ends. */
static void search_run(struct search *search, const struct unwind_instruction *instruction) {
    struct path *path = &search->path;
    struct symbolic before = *sp_of(search);
    emulation_run(&search->emulation, instruction, &path->state);
    struct symbolic after = *sp_of(search);
    if (!symbolic_equal(before, after))
        path->released = before.origin != after.origin || after.offset > before.offset;
    path->released &= instruction->flow == NEXT_FOLLOWS;
    path->after_call = is_call(instruction) || (path->after_call && instruction->is_padding);
    uint64_t target = path->addr + (uint64_t)instruction->distance;
    path->addr = instruction->flow == NEXT_JUMP ? target : path->addr + instruction->length;
    search->on_path = instruction->flow <= NEXT_JUMP;
    if (instruction->flow == NEXT_BRANCH) {
        vec_push(&search->branches, *path);
        vec_last(&search->branches)->addr = target;
    } else if (instruction->flow == NEXT_INDIRECT_CALL ||
               (instruction->flow == NEXT_CALL && may_return(search->deriver, target))) {
        emulation_call(search->deriver->abi, &path->state);
        vec_push(&search->after_calls, *path);
    }
}

/* From the instruction to the function's returns. */

static bool returns(struct deriver *deriver, uint64_t entry, unsigned depth) {
    AUTO(search_deinit) struct search search;
    search_init(&search, deriver, entry);
    for (struct unwind_instruction next; search_next(&search, &next);) {
        if (next.flow == NEXT_RETURN &&
            symbolic_equal(*sp_of(&search), (struct symbolic){deriver->abi->sp}))
            return true;
        if (!is_call(&next) ||
            (next.flow == NEXT_CALL && depth &&
             returns(deriver, search.path.addr + (uint64_t)next.distance, depth - 1)))
            search_run(&search, &next);
    }
    return false;
}

/* Whether the call that ends at `addr` returns: it is seen to, or with `trusting`, it may. */
static bool comes_back_to(struct deriver *deriver, uint64_t addr, bool trusting) {
    uint8_t before[UNWIND_REACH] = {0};
    int64_t distance;
    deriver->text.read(deriver->text.context, addr - sizeof before, before, sizeof before);
    if (unwind_arch_of(deriver->abi->arch)->call_before(before + sizeof before, &distance) !=
        CALL_DIRECT)
        return trusting;
    uint64_t target = addr + (uint64_t)distance;
    return trusting ? may_return(deriver, target) : returns(deriver, target, CALLEE_DEPTH);
}

static void note_doubtful_call(struct search *search) {
    struct symbolic sp = *sp_of(search), *highest = &search->path.call_sp;
    if (highest->origin == UNWIND_OTHER ||
        (highest->origin == sp.origin && sp.offset > highest->offset))
        *highest = sp;
}

/* A path that ran past a call that never returns, and into the next function, has a frame that
 * would have left the stack misaligned at that call. With a link register it has no return
 * address at all. */
static bool overran_call(const struct path *path, struct symbolic cfa) {
    int64_t size = (int64_t)cfa.offset - path->call_sp.offset;
    return path->call_sp.origin == cfa.origin && (size <= 0 || size % CALL_ALIGNMENT);
}

static bool leaves_function(const struct path *path, const struct unwind_instruction *next) {
    return next->flow == NEXT_RETURN || next->flow == NEXT_STUB_JUMP ||
           (next->flow == NEXT_INDIRECT_JUMP && path->released);
}

struct ending {
    uint64_t addr;
    struct symbolic cfa;
    struct unwind_row row;
};

enum verdict {
    NO_RETURN,
    PROVEN,
    CONTRADICTED,
};

static enum verdict note_return(struct search *search, const struct unwind_instruction *next,
                                enum verdict verdict, struct ending *first) {
    struct ending ending = {search->path.addr};
    if (!emulation_row_until_return(&search->emulation, &search->path.state, next->popped,
                                    search->deriver->table, &ending.cfa, &ending.row))
        return verdict == PROVEN && ending.addr == first->addr ? CONTRADICTED : verdict;
    if (overran_call(&search->path, ending.cfa))
        return verdict;
    if (verdict == NO_RETURN)
        *first = ending;
    bool differs = ending.cfa.origin == first->cfa.origin && ending.cfa.offset != first->cfa.offset;
    return differs ? CONTRADICTED : PROVEN;
}

/* With `trusting`, any call may return. Otherwise only those do that are seen to. */
static bool derive_until_return(struct deriver *deriver, const struct unwind_question *question,
                                bool trusting, struct unwind_row *ret) {
    AUTO(search_deinit) struct search search;
    search_init(&search, deriver, question->addr);
    if (!question->exact) {
        if (question->addr == question->end || !comes_back_to(deriver, question->addr, trusting))
            return false;
        emulation_call(deriver->abi, &search.path.state);
        if (trusting)
            note_doubtful_call(&search);
    }
    enum verdict verdict = NO_RETURN;
    struct ending first = {0};
    unsigned confirming = CONFIRMING_BUDGET;
    for (struct unwind_instruction next;
         verdict != CONTRADICTED && confirming && search_next(&search, &next);) {
        confirming -= verdict == PROVEN;
        uint64_t after = search.path.addr + next.length;
        if (leaves_function(&search.path, &next)) {
            verdict = note_return(&search, &next, verdict, &first);
            if (verdict == PROVEN && !search.calls_resumed)
                search.after_calls.count = 0;
            continue;
        }
        if (is_call(&next)) {
            /* What is proven without passing a call needs no second opinion. */
            if ((verdict == PROVEN && !search.calls_resumed) || after == question->end ||
                (!trusting && !comes_back_to(deriver, after, false)))
                continue;
            if (trusting)
                note_doubtful_call(&search);
        }
        search_run(&search, &next);
    }
    *ret = first.row;
    return verdict == PROVEN;
}

/* From the function's entry to the instruction. */

struct arrival {
    bool reached, has_row;
    /* What speaks for and against the start being an entry, up to the first calls. */
    bool builds_frame, misaligns_call;
    bool is_unbalanced; /* a return, or a second jump through a table, has the wrong sp */
    bool has_dispatch;
    struct path dispatch; /* at a jump through a table, within a frame */
    struct unwind_row row;
};

static void note_frame_use(struct search *search, const struct unwind_instruction *next,
                           struct arrival *arrival) {
    const struct unwind_abi *abi = search->deriver->abi;
    struct symbolic sp = *sp_of(search), fp = search->path.state.registers[abi->fp];
    bool is_fixed = sp.origin == abi->sp, has_frame = !is_fixed || sp.offset < 0;
    bool dispatches = next->flow == NEXT_INDIRECT_JUMP && has_frame;
    if (!search->calls_resumed && (is_call(next) || dispatches)) {
        int32_t size = unwind_entry_row(abi).cfa.value - sp.offset;
        arrival->builds_frame |= is_fixed ? has_frame : fp.origin == abi->sp && fp.offset < 0;
        arrival->misaligns_call |=
            is_fixed && is_call(next) && (!has_frame || size % CALL_ALIGNMENT);
    }
    if (dispatches && !arrival->has_dispatch) {
        arrival->has_dispatch = true;
        arrival->dispatch = search->path;
    }
    if (dispatches)
        arrival->is_unbalanced |= !symbolic_equal(sp, arrival->dispatch.state.registers[abi->sp]);
    arrival->is_unbalanced |= next->flow == NEXT_RETURN && is_fixed && sp.offset;
}

static void follow_function(struct search *search, const struct unwind_question *question,
                            struct arrival *arrival) {
    const struct unwind_abi *abi = search->deriver->abi;
    for (struct unwind_instruction next; search_next(search, &next);) {
        uint64_t addr = search->path.addr;
        if (addr < question->start || addr >= question->end)
            continue;
        note_frame_use(search, &next, arrival);
        if (question->exact ? addr == question->addr
                            : is_call(&next) && addr + next.length == question->addr) {
            struct emulation_state state = search->path.state;
            if (!question->exact)
                emulation_call(abi, &state);
            arrival->reached = true;
            arrival->has_row = emulation_row_since_entry(abi, &state, &arrival->row);
        }
        search_run(search, &next);
    }
}

/* The blocks that nothing leads to are the cases of a jump table, and share the jump's frame. */
static void follow_cases(struct search *search, const struct unwind_question *question,
                         struct arrival *arrival) {
    struct deriver *deriver = search->deriver;
    struct unwind_instruction next;
    arrival->is_unbalanced = false;
    for (uint64_t addr = question->start;
         addr <= question->addr && !arrival->reached && deriver->budget; addr += next.length) {
        deriver->budget--;
        decode_at(deriver, addr, &next);
        if (next.is_padding || map_get(&search->visits, addr))
            continue;
        search->path = arrival->dispatch;
        search->path.addr = addr;
        search->on_path = true;
        follow_function(search, question, arrival);
    }
    arrival->has_row &= !arrival->is_unbalanced;
}

static void derive_since_entry(struct deriver *deriver, const struct unwind_question *question,
                               bool with_cases, struct arrival *ret) {
    AUTO(search_deinit) struct search search;
    search_init(&search, deriver, question->start);
    *ret = (struct arrival){0};
    follow_function(&search, question, ret);
    if (with_cases && ret->has_dispatch && !ret->reached)
        follow_cases(&search, question, ret);
    ret->has_row &= deriver->budget > 0;
}

/* For a function that has no symbol and never returns. Its entry is among the places that code
 * does not simply run into. It is one that is called, or after which calls find the stack aligned
 * within a new frame, which no block in the middle of a function brings about. */
static bool derive_since_found_entry(struct deriver *deriver, struct unwind_question question,
                                     struct unwind_row *ret) {
    AUTO(vec_free) u64_list starts = {0};
    AUTO(map_free) MAP(struct { uint64_t key; }) called = {0};
    struct unwind_instruction next;
    bool is_break = question.end, in_step = question.end;
    if (!question.end) {
        question.start = question.addr - MIN(question.addr, SWEEP_BYTES);
        question.end = question.addr + SWEEP_BYTES;
    }
    for (uint64_t addr = question.start; addr < question.end && deriver->budget;
         addr += next.length) {
        deriver->budget--;
        decode_at(deriver, addr, &next);
        in_step |= addr == question.addr;
        if (is_break && !next.is_padding && addr < question.addr + question.exact)
            vec_push(&starts, addr);
        if (next.flow == NEXT_CALL)
            map_put(&called, addr + (uint64_t)next.distance);
        is_break = next.flow >= NEXT_JUMP || (is_break && next.is_padding);
    }
    while (in_step && starts.count && deriver->budget) {
        struct arrival arrival;
        question.start = starts.at[--starts.count];
        bool is_called = map_get(&called, question.start);
        derive_since_entry(deriver, &question, false, &arrival);
        if (is_called || (arrival.builds_frame && !arrival.misaligns_call)) {
            if (!arrival.reached)
                derive_since_entry(deriver, &question, true, &arrival);
            *ret = arrival.row;
            return arrival.has_row;
        }
    }
    return false;
}

/* Its jump looks like a tail call, but leaves a frame behind. */
static bool derive_first_stub(struct deriver *deriver, uint64_t addr, struct unwind_row *ret) {
    struct unwind_window window = {0};
    deriver->text.read(deriver->text.context, addr - UNWIND_REACH, window.bytes,
                       sizeof window.bytes);
    *ret = unwind_entry_row(deriver->abi);
    ret->cfa.value += 2 * UNWIND_WORD;
    return unwind_idiom_at(deriver->abi->arch, &window) == IDIOM_FIRST_STUB;
}

static bool derive_row(struct deriver *deriver, const struct unwind_question *question,
                       struct unwind_row *ret) {
    if (question->exact && derive_first_stub(deriver, question->addr, ret))
        return true;
    struct arrival arrival = {0};
    deriver->budget = BUDGET;
    if (question->start_is_entry)
        derive_since_entry(deriver, question, false, &arrival);
    if (!arrival.has_row) {
        deriver->budget = BUDGET;
        if (derive_until_return(deriver, question, true, ret) ||
            derive_until_return(deriver, question, false, ret))
            return true;
        deriver->budget = BUDGET;
        if (!question->start_is_entry)
            return !question->is_scattered && derive_since_found_entry(deriver, *question, ret);
        if (arrival.has_dispatch)
            derive_since_entry(deriver, question, true, &arrival);
    }
    *ret = arrival.row;
    return arrival.has_row;
}

struct unwind_rule unwind_derive(const struct unwind_abi *abi, struct unwind_text text,
                                 const struct unwind_question *question,
                                 struct unwind_table *table) {
    struct deriver deriver = {abi, text, table, unwind_arch_of(abi->arch)->decode};
    struct unwind_row row;
    if (!deriver.decode || !derive_row(&deriver, question, &row))
        return (struct unwind_rule){.kind = RULE_NONE};
    struct unwind_rule rule = unwind_table_add_row(table, abi, &row);
    rule.is_derived = true;
    return rule;
}
