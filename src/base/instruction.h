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

/* The instruction that starts at `addr` in a list ordered by address; NULL if none does. */
static inline const struct instruction *instruction_at(const instruction_list *list,
                                                       uint64_t addr) {
    size_t low = 0, high = list->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (list->at[middle].addr < addr)
            low = middle + 1;
        else
            high = middle;
    }
    return low < list->count && list->at[low].addr == addr ? &list->at[low] : NULL;
}
