/* What one of our uprobes fetches, and what its hit means. Capture makes these, and the resolver
 * reads samples by them.
 *
 * A site is one instruction. It may stand for several things, in order: the only instruction of a
 * function is its entry and then its return. Closing a perf event is slow, so thousands of sites
 * share one event, and each sample carries the number of its site. */
#pragma once
#include "base/arch.h"
#include "base/cursor.h"
#include "base/vec.h"

enum value_type {
    VALUE_UNSIGNED,
    VALUE_SIGNED,
    VALUE_HEX,
    VALUE_REAL,
    VALUE_STRING,
};

#define VALUE_TYPE_LETTERS "usxf" /* of the numeric ones, as in s32 */

enum fetch_kind {
    FETCH_UNAVAILABLE,
    FETCH_CONSTANT,
    FETCH_REGISTER,
    FETCH_MEMORY,
};

struct fetch {
    enum fetch_kind kind;
    enum value_type type;
    unsigned size;     /* in bytes */
    unsigned shift;    /* in bits: 8 for %ah */
    char source[48];   /* in the kernel's syntax: "%di", "+8(%sp)" */
    uint64_t constant; /* its bits */
    uint32_t offset;   /* in the payload, once the site is defined */
    const char *name;  /* borrowed */
};

/* Whether a jump is taken, or where it goes, is known only when it is reached. */
enum guard_kind {
    GUARD_ALWAYS,
    GUARD_FLAGS, /* `operand` is the code of one of `arch`'s conditions */
    GUARD_ZERO,  /* the bits in the mask `operand` are all clear */
    GUARD_NOT_ZERO,
    GUARD_LEAVES, /* the fetched address is outside the function */
};

struct code_range {
    uint64_t start, end;
};

struct guard {
    enum guard_kind kind;
    uint64_t operand;
    struct fetch fetch;
    struct code_range inside[2]; /* the function and its cold part, as ELF addresses */
    enum arch arch;
};

/* In the order in which they happen at one site. */
enum probe_role {
    ROLE_ENTRY,
    ROLE_INSTANT,
    ROLE_SDT,
    ROLE_LOOP_BACK, /* a jump to the entry, whose next hit is therefore no call */
    ROLE_RETURN,
    ROLE_JUMP_OUT,      /* a tail call into code that is not probed: the span ends here */
    ROLE_TAIL_CALL,     /* one into a function whose entry is probed */
    ROLE_JUMP_FOLLOWED, /* one into a function whose exits are probed to see the span end */
    /* Those exits. They end the followed jumps that had this stack pointer and return address. */
    ROLE_CALLEE_RETURN, /* its one value is the result */
    ROLE_CALLEE_JUMP_OUT,
    ROLE_CALLEE_TAIL_CALL,
};

struct probe_action {
    enum probe_role role;
    uint32_t probe; /* index */
    struct guard guard;
    VEC(struct fetch) values;
    struct fetch return_address; /* for a followed jump and a callee's exit */
    bool has_entry;              /* for a followed jump: the function's entry is probed */
};

struct probe_site {
    uint64_t elf_addr;
    bool is_kernel_return;             /* a uretprobe on the function at this address */
    struct fetch goroutine, stack_top; /* in Go code: the running goroutine, and its stack's end */
    VEC(struct probe_action) actions;
};

/* What the user knows as one probe: a function, or an SDT probe with all its sites. */
struct probe {
    const char *group, *name; /* borrowed */
};

struct probe_table {
    VEC(struct probe) probes;
    VEC(struct probe_site) sites;
};

/* A payload starts with the kernel's common fields and the site's address; a return probe's has
 * the return address too. Then comes the site's number, and then what was fetched. */
enum {
    PROBE_ADDRESS_OFFSET = 8,
    PROBE_SITE_OFFSET = 16,
    RETURN_PROBE_SITE_OFFSET = 24,
};

/* For an event that sites share. One with a single site has no number in its payload. */
#define SITE_IN_PAYLOAD UINT32_MAX

void probe_action_deinit(struct probe_action *action);
void probe_table_deinit(struct probe_table *table);

static inline bool fetch_is_by_kernel(const struct fetch *fetch) {
    return fetch->kind == FETCH_REGISTER || fetch->kind == FETCH_MEMORY;
}

/* Cut to its size and extended by its sign; a VALUE_REAL gives the bits of a double. */
uint64_t fetch_number(const struct fetch *fetch, struct cursor payload);
/* Empty if the kernel could not read it. */
struct cursor fetch_string(const struct fetch *fetch, struct cursor payload);
bool guard_holds(const struct guard *guard, const struct probe_site *site, struct cursor payload);

/* "a, b, c and 12 more", for a message. To be freed. */
char *probe_name_list(const text_list *names);
