/* What probing needs to know of a processor. One that sonde does not run on needs only
 * `parse_operand`, for its SDT notes to be listed. */
#pragma once
#include "base/instruction.h"
#include "capture/probes/probe_fetch.h"

/* What an instruction may do, if a function's entry is probed only after it. */
enum entry_effect {
    ENTRY_KEEPS_ARGUMENTS,
    ENTRY_LOSES_ARGUMENTS,
    ENTRY_MOVES_STACK,
};

struct indirect_jump {
    struct fetch target;
    bool is_through_slot; /* one word at a fixed address, as in the GOT */
    uint64_t table_addr;  /* of the table of addresses that it indexes, or 0 */
};

struct probe_arch {
    /* As probe_operand.h describes them. The first may alter `text`. */
    struct fetch (*parse_operand)(const struct operand_place *place, char *text);
    struct fetch (*argument)(unsigned number);
    struct fetch return_address;
    struct fetch goroutine; /* the register in which compiled Go code keeps it */

    /* As probe_code.h describes them. The second may be NULL. */
    bool (*is_steppable)(struct cursor bytes);
    bool (*is_in_exclusive)(const instruction_list *list, const struct instruction *at);

    const char *slow_entry;       /* a mnemonic that is better probed after; may be NULL */
    const char *padding_operands; /* of a no-op that has another name; may be NULL */
    enum entry_effect (*entry_effect)(const struct instruction *at);
    /* The guard that holds when a conditional jump is taken. False if there is none. */
    bool (*branch_guard)(const struct instruction *branch, struct cursor bytes, struct guard *ret);
    /* Whether it is surely the jump of a switch statement. */
    bool (*is_table_jump)(const instruction_list *list, const struct instruction *jump,
                          struct cursor bytes, bool has_frame);
    struct indirect_jump (*read_jump)(const struct instruction *jump);
};

/* All zeroes for a processor that has no file here. */
const struct probe_arch *probe_arch_of(enum arch arch);
