#include "resolve/stacks/jit_rules.h"

#include <sys/uio.h>

#include "base/clock.h"

enum {
    BLOCK_BYTES = 4096, /* never crosses a page */
    BLOCK_BITS = 9,
    RULE_BITS = 13,
};
#define FRESH_NS (50 * NS_PER_MS)

struct block {
    int32_t pid;
    uint64_t addr, read_ns;
    uint64_t edition; /* changes with the bytes; 0 if they have never been read */
    uint8_t bytes[BLOCK_BYTES];
};

struct kept_rule {
    uint64_t addr, edition;
    bool exact;
    struct unwind_rule rule;
};

struct jit_rules {
    const struct unwind_abi *abi;
    struct unwind_table *table;
    uint64_t editions;
    struct block blocks[1 << BLOCK_BITS];
    struct kept_rule kept[1 << RULE_BITS];

    /* The question in hand. */
    const struct space *space;
    int32_t pid;
    uint64_t now_ns;
};

struct jit_rules *jit_rules_create(const struct unwind_abi *abi, struct unwind_table *table) {
    struct jit_rules *rules = xcalloc(1, sizeof *rules);
    rules->abi = abi;
    rules->table = table;
    return rules;
}

void jit_rules_destroy(struct jit_rules *rules) {
    free(rules);
}

static size_t slot_of(const struct jit_rules *rules, uint64_t addr, unsigned bits) {
    return (addr + ((uint64_t)rules->pid << 24)) * 0x9e3779b97f4a7c15 >> (64 - bits);
}

/* Once the process has ended, its last samples make do with what was read before. */
static const struct block *block_at(struct jit_rules *rules, uint64_t addr) {
    addr -= addr % BLOCK_BYTES;
    struct block *block = &rules->blocks[slot_of(rules, addr, BLOCK_BITS)];
    if (block->pid != rules->pid || block->addr != addr)
        block->edition = block->read_ns = 0;
    if (rules->now_ns - block->read_ns < FRESH_NS)
        return block;
    block->pid = rules->pid;
    block->addr = addr;
    block->read_ns = rules->now_ns;
    uint8_t bytes[BLOCK_BYTES];
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process */
    struct iovec from = {(void *)addr, sizeof bytes}, to = {bytes, sizeof bytes};
    if (space_find(rules->space, addr) &&
        process_vm_readv(rules->pid, &to, 1, &from, 1, 0) == sizeof bytes &&
        (!block->edition || memcmp(bytes, block->bytes, sizeof bytes) != 0)) {
        memcpy(block->bytes, bytes, sizeof bytes);
        block->edition = ++rules->editions;
    }
    return block;
}

static void read_code(void *context, uint64_t addr, uint8_t *ret, size_t size) {
    for (size_t done = 0, part; done < size; done += part) {
        size_t within = (addr + done) % BLOCK_BYTES;
        const struct block *block = block_at(context, addr + done);
        part = MIN(size - done, BLOCK_BYTES - within);
        if (block->edition)
            memcpy(ret + done, block->bytes + within, part);
    }
}

struct unwind_rule jit_rules_find(struct jit_rules *rules, const struct space *space, int32_t pid,
                                  uint64_t addr, bool exact) {
    rules->space = space;
    rules->pid = pid;
    rules->now_ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t edition = block_at(rules, addr)->edition;
    if (!edition)
        return (struct unwind_rule){.kind = RULE_NONE};
    struct kept_rule *kept = &rules->kept[slot_of(rules, addr, RULE_BITS)];
    if (kept->addr != addr || kept->edition != edition || kept->exact != exact) {
        struct unwind_question question = {addr, exact, .is_scattered = true};
        struct unwind_text text = {read_code, rules};
        *kept = (struct kept_rule){addr, edition, exact,
                                   unwind_derive(rules->abi, text, &question, rules->table)};
    }
    return kept->rule;
}
