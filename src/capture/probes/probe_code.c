#include "capture/probes/probe_code.h"

#include <dwarf.h>

#include "base/text.h"
#include "capture/probes/arch.h"
#include "capture/probes/probe_names.h"
#include "object/disasm.h"
#include "unwind/arch.h"
#include "unwind/row.h"

enum {
    FUNCTION_SIZE_LIMIT = 16 << 20,
};

/* Code that may be the cold part of a function. */
struct candidate {
    struct function_code *owner;
    bool is_certain;
};

struct batch_of_code {
    VEC(struct disasm_piece) pieces;
    VEC(struct candidate) candidates; /* one for each piece, in the second run */
};

static void batch_release(struct batch_of_code *batch) {
    vec_each (piece, &batch->pieces) {
        vec_free(&piece->instructions);
        free((void *)piece->bytes);
    }
    vec_free(&batch->pieces);
    vec_free(&batch->candidates);
}

void function_code_deinit(struct function_code *code) {
    vec_free(&code->cold);
    vec_free(&code->instructions);
}

static bool range_holds(struct code_range range, uint64_t addr) {
    return addr >= range.start && addr < range.end;
}

bool function_code_holds(const struct function_code *code, uint64_t elf_addr) {
    vec_each (part, &code->cold)
        if (range_holds(*part, elf_addr))
            return true;
    return range_holds(code->main, elf_addr);
}

struct cursor probe_code_bytes(struct probe_file *file, uint64_t elf_addr,
                               uint8_t room[INSTRUCTION_BYTES_LIMIT]) {
    size_t size = INSTRUCTION_BYTES_LIMIT;
    while (size && !object_read(file->object, elf_addr, room, size))
        size--;
    return cursor_over(room, size);
}

bool probe_code_has_frame(struct probe_file *file, uint64_t elf_addr) {
    if (!file->cfi)
        file->cfi = dwarf_getcfi_elf(object_elf(file->object));
    AUTO_FREE Dwarf_Frame *frame = NULL;
    Dwarf_Op *rule;
    size_t count;
    if (!file->cfi || dwarf_cfi_addrframe(file->cfi, elf_addr, &frame) ||
        dwarf_frame_cfa(frame, &rule, &count) || count != 1 || rule->atom != DW_OP_bregx)
        return false;
    struct unwind_place entry = unwind_entry_row(unwind_abi(object_arch(file->object))).cfa;
    return rule->number != entry.base || rule->number2 != (Dwarf_Word)entry.value;
}

bool probe_code_is_steppable(struct probe_file *file, uint64_t elf_addr) {
    uint8_t room[INSTRUCTION_BYTES_LIMIT];
    struct cursor bytes = probe_code_bytes(file, elf_addr, room);
    return probe_arch_of(object_arch(file->object))->is_steppable(bytes);
}

bool probe_code_is_in_exclusive(const struct probe_file *file, const struct function_code *code,
                                const struct instruction *at) {
    const struct probe_arch *arch = probe_arch_of(object_arch(file->object));
    return arch->is_in_exclusive && arch->is_in_exclusive(&code->instructions, at);
}

/* Empty if the file does not have the bytes. */
static struct disasm_piece piece_of(struct probe_file *file, uint64_t start, uint64_t size) {
    void *bytes = size <= FUNCTION_SIZE_LIMIT ? xmalloc(size) : NULL;
    bool is_whole = bytes && object_read(file->object, start, bytes, size);
    return (struct disasm_piece){.addr = start, .bytes = bytes, .size = is_whole ? size : 0};
}

static void propose(struct batch_of_code *batch, struct probe_file *file,
                    const struct function *part, struct candidate candidate) {
    for (size_t i = batch->pieces.count; i-- && batch->candidates.at[i].owner == candidate.owner;)
        if (batch->pieces.at[i].addr == part->start)
            return;
    vec_push(&batch->pieces, piece_of(file, part->start, part->size));
    vec_push(&batch->candidates, candidate);
}

/* A jump table may be all that leads to a cold part. Static functions can share a name, and then
 * the name does not say whose part it is. */
static void propose_by_name(struct batch_of_code *batch, struct probe_file *file,
                            struct function_code *code) {
    AUTO_FREE char *name = xasprintf("%s.cold", code->symbol);
    const struct function *part = NULL;
    const function_list *symbols = functions_symbols(file->functions);
    vec_each (symbol, symbols) {
        if (!strcmp(symbol->name, code->symbol) && symbol->start != code->main.start)
            return;
        if (!strcmp(symbol->name, name))
            part = symbol;
    }
    if (part)
        propose(batch, file, part, (struct candidate){code, true});
}

/* In a stripped file a cold part has no name. It gives itself away by starting with a frame in
 * place, or by jumping back. */
static void propose_cold_parts(struct batch_of_code *batch, struct probe_file *file,
                               struct function_code *code) {
    bool has_indirect_jump = false;
    vec_each (jump, &code->instructions) {
        has_indirect_jump |= jump->flow == FLOW_INDIRECT_JUMP;
        struct function part;
        if ((jump->flow != FLOW_JUMP && jump->flow != FLOW_BRANCH) ||
            range_holds(code->main, jump->target) ||
            !functions_find(file->functions, jump->target, &part) ||
            (part.name && !probe_names_is_cold(part.name)))
            continue;
        bool is_certain = part.name || probe_code_has_frame(file, jump->target);
        propose(batch, file, &part, (struct candidate){code, is_certain});
    }
    if (has_indirect_jump)
        propose_by_name(batch, file, code);
}

static bool jumps_into(const struct disasm_piece *piece, struct code_range range) {
    vec_each (jump, &piece->instructions)
        if ((jump->flow == FLOW_JUMP || jump->flow == FLOW_BRANCH) && jump->target != range.start &&
            range_holds(range, jump->target))
            return true;
    return false;
}

static int compare_instructions(const void *a, const void *b) {
    return COMPARE(((const struct instruction *)a)->addr, ((const struct instruction *)b)->addr);
}

static void adopt(struct function_code *code, const struct disasm_piece *piece) {
    vec_push(&code->cold, (struct code_range){piece->addr, piece->addr + piece->size});
    vec_each (instruction, &piece->instructions)
        vec_push(&code->instructions, *instruction);
    vec_sort(&code->instructions, compare_instructions);
}

struct error *probe_code_read(struct probe_file *file, struct function_code *codes, size_t count,
                              struct strtab *strings) {
    enum arch arch = object_arch(file->object);
    AUTO(batch_release) struct batch_of_code hot = {0};
    for (const struct function_code *code = codes; code < codes + count; code++)
        vec_push(&hot.pieces, piece_of(file, code->main.start, code->main.end - code->main.start));
    TRY(disasm_run(arch, hot.pieces.at, count, strings));

    AUTO(batch_release) struct batch_of_code cold = {0};
    for (size_t i = 0; i < count; i++) {
        codes[i].instructions = hot.pieces.at[i].instructions;
        hot.pieces.at[i].instructions = (instruction_list){0};
        propose_cold_parts(&cold, file, &codes[i]);
    }
    TRY(disasm_run(arch, cold.pieces.at, cold.pieces.count, strings));
    for (size_t i = 0; i < cold.pieces.count; i++) {
        const struct candidate *candidate = &cold.candidates.at[i];
        if (candidate->is_certain || jumps_into(&cold.pieces.at[i], candidate->owner->main))
            adopt(candidate->owner, &cold.pieces.at[i]);
    }
    return NULL;
}
