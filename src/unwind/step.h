/* One step from a frame to its caller, by unwind data. The unwinder does no I/O: all that it
 * learns about a process's code comes through `struct unwind_code`. */
#pragma once
#include "unwind/row.h"

/* How a thread can come to have an address as its return address. */
enum unwind_arrival {
    ARRIVAL_NONE,    /* it cannot */
    ARRIVAL_UNKNOWN, /* the code cannot be read: it was made at run time, or its file is missing */
    ARRIVAL_CALL,
    ARRIVAL_PLANTED, /* the kernel or a library puts it on the stack, and no call precedes it */
};

/* An address in code. Either it is exact, as a sampled or interrupted one is, or it is a return
 * address, and the frame is at the instruction before. */
struct unwind_site {
    struct unwind_rule rule;
    uint32_t label; /* the provider's, passed through to the result */
    uint8_t arrival;
    bool after_clone; /* if the system call's result is 0, this is a new thread */
    bool direct_call;
    bool switched_stack; /* the call ran on another stack, and the rule does not know */
    bool keeps_record;   /* the frame pointer points to this frame's record, whatever the rule */
};

/* Whether the call before a return address is the one that entered some function. */
enum unwind_link {
    LINK_UNLIKELY,
    LINK_RECURSIVE, /* possible, but the call may itself be in that function */
    LINK_POSSIBLE,  /* the call is indirect, or its target may jump there */
    LINK_DIRECT,
};

struct unwind_entry;
struct unwind_frame;

struct unwind_code {
    /* NULL if there is no code at `addr`. The result is borrowed until the next call. */
    const struct unwind_site *(*find)(void *context, uint64_t addr, bool exact);
    /* Asked only of ARRIVAL_CALL sites. `callee` is any address within the function. */
    enum unwind_link (*link)(void *context, uint64_t return_addr, uint64_t callee);
    void *context;
    const struct unwind_table *table;
    /* What the machine code says, whatever the site's rule is. May be NULL. */
    struct unwind_rule (*derive)(void *context, uint64_t addr, bool exact);
    /* As unwind_step, for code made at run time by a runtime that knows its frames; UNWIND_NO_RULE
     * for any other. It may tag the frame's `entry`, and give the `slot` of the caller's. May be
     * NULL. */
    enum unwind_status (*step)(void *context, struct unwind_frame *frame,
                               struct unwind_entry *entry, uint64_t *slot);
};

struct unwinder {
    const struct unwind_abi *abi;
    struct unwind_code code;
    struct unwind_stack stack;
    uint64_t address_mask; /* takes a pointer's signature off */
    bool all_registers;    /* follow every register, by rows, which is slower */
};

struct unwind_frame {
    struct unwind_registers registers; /* the pc is always known */
    struct unwind_site site;
    bool exact;
};

/* The site of a return address; NULL if it cannot be one. */
static inline const struct unwind_site *unwind_return_site(const struct unwinder *unwinder,
                                                           uint64_t addr) {
    const struct unwind_site *site = unwinder->code.find(unwinder->code.context, addr, false);
    return site && site->arrival != ARRIVAL_NONE ? site : NULL;
}

/* Whether the rule saves the frame pointer just below the return address, as a frame record. */
static inline bool unwind_saves_record(const struct unwind_rule *rule) {
    return rule->fp_offset && rule->return_offset == rule->fp_offset + UNWIND_WORD;
}

/* Makes `frame` its caller, or leaves it as it was and says why. */
enum unwind_status unwind_step(struct unwinder *unwinder, struct unwind_frame *frame);
