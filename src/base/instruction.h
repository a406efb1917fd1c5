/* Machine instructions, as the disassembler gives them and as analyses of code read them. */
#pragma once
#include "base/strtab.h"

/* Where control goes after an instruction. */
enum flow {
    FLOW_NEXT,
    FLOW_CALL,          /* and then to the next; `target` is set if the call is direct */
    FLOW_JUMP,          /* to `target` */
    FLOW_BRANCH,        /* to `target` or to the next */
    FLOW_INDIRECT_JUMP, /* to an address in a register or in memory */
    FLOW_RETURN,
    FLOW_TRAP,    /* nowhere: ud2, hlt, brk */
    FLOW_INVALID, /* the bytes are no instruction that the disassembler knows */
};

struct instruction {
    uint64_t addr;
    uint64_t target; /* of a direct call, jump or branch, or of a %rip-relative operand; or 0 */
    /* Never NULL. x86 is in AT&T syntax. Operands have no comments or symbol names. */
    const char *prefixes; /* "lock", "notrack", "rep" */
    const char *mnemonic;
    const char *operands;
    uint32_t size;
    enum flow flow;
};

typedef VEC(struct instruction) instruction_list;

/* A run of code, usually a function. Each is decoded from its own first byte. */
struct disasm_piece {
    uint64_t addr;
    const void *bytes;
    size_t size;
    instruction_list instructions; /* the result, which covers every byte; the caller frees it */
};

/* The index of the instruction that holds `addr` in a list ordered by address, or `list->count`. */
static inline size_t instruction_index(const instruction_list *list, uint64_t addr) {
    size_t low = 0, high = list->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (list->at[middle].addr <= addr)
            low = middle + 1;
        else
            high = middle;
    }
    return low && addr - list->at[low - 1].addr < list->at[low - 1].size ? low - 1 : list->count;
}

/* The instruction that starts at `addr`; NULL if none does. */
static inline const struct instruction *instruction_at(const instruction_list *list,
                                                       uint64_t addr) {
    size_t index = instruction_index(list, addr);
    return index < list->count && list->at[index].addr == addr ? &list->at[index] : NULL;
}

static inline bool instruction_jumps(const struct instruction *instruction) {
    return instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH;
}
