/* What unwinding knows of a stopped thread: its registers, and a copy of the top of its stack.
 * Registers have their DWARF numbers; where the pc has none, it follows the last. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/arch.h"

enum {
    UNWIND_REGISTERS = 33,
    UNWIND_NO_REGISTER = 63, /* is never known */
    UNWIND_WORD = 8,
};

struct unwind_abi {
    enum arch arch;
    uint8_t sp, fp, pc;
    uint8_t link;       /* where a call leaves the return address, unless on the stack */
    uint8_t result;     /* of a system call */
    uint8_t count;      /* of registers */
    uint64_t preserved; /* a bit for each register that a call leaves as it was */
    /* The return address can be anywhere in a frame, and GCC describes a frame by sp even though
     * it keeps a record. */
    bool record_floats;
    bool signs_addresses; /* in the bits above those that addresses use */
    /* At a uprobe on a function's entry, Linux 6.12 and later add the caller to the chain. */
    bool chain_has_probed_caller;
    /* While the kernel handles a probe on a function's last byte, or a system call that is its
     * last instruction, the pc is just past the function. */
    bool pc_overshoots;
    /* Where the kernel's signal frame has the `count` registers, from sp, and in which order.
     * NULL is DWARF's. */
    int32_t signal_offset;
    const uint8_t *signal_order;
};

struct unwind_registers {
    uint64_t known; /* a bit for each */
    uint64_t value[UNWIND_REGISTERS];
    uint64_t vector_granules; /* SVE's vector length in units of 64 bits; 0 if not known */
};

static inline uint64_t unwind_bit(unsigned number) {
    return UINT64_C(1) << number;
}

static inline bool unwind_knows(const struct unwind_registers *registers, unsigned number) {
    return registers->known & unwind_bit(number);
}

static inline void unwind_set(struct unwind_registers *registers, unsigned number, uint64_t value) {
    registers->value[number] = value;
    registers->known |= unwind_bit(number);
}

struct unwind_memory {
    uint64_t start;
    const uint8_t *bytes;
    uint64_t size;
};

struct unwind_stack {
    uint64_t start; /* the address of the first byte: the sampled stack pointer */
    const uint8_t *bytes;
    uint64_t size;
    uint64_t missed;            /* the last address that was wanted and is not in the copy */
    struct unwind_memory outer; /* more of the stack, from another time, for what the copy lacks */
    bool read_outer;
};

static inline bool unwind_memory_read(struct unwind_memory memory, uint64_t addr, uint64_t *ret) {
    uint64_t offset = addr - memory.start;
    if (offset >= memory.size || memory.size - offset < UNWIND_WORD)
        return false;
    memcpy(ret, memory.bytes + offset, UNWIND_WORD);
    return true;
}

static inline bool unwind_read(struct unwind_stack *stack, uint64_t addr, uint64_t *ret) {
    if (unwind_memory_read((struct unwind_memory){stack->start, stack->bytes, stack->size}, addr,
                           ret))
        return true;
    if (addr >= stack->start && unwind_memory_read(stack->outer, addr, ret))
        return stack->read_outer = true;
    stack->missed = addr;
    return false;
}

/* How an attempt to compute a value, or to step to a caller, came out. */
enum unwind_status {
    UNWIND_OK,
    UNWIND_OUTERMOST,      /* the frame says that it has no caller */
    UNWIND_NULL_RETURN,    /* the return address is 0 */
    UNWIND_NO_RULE,        /* the code has no unwind data */
    UNWIND_OFF_COPY,       /* needs memory that the copy lacks */
    UNWIND_NEEDS_REGISTER, /* needs a register whose value is not known */
    UNWIND_BAD,            /* the data is malformed, or leads to something that is no caller */
};
