/* The spans that have begun and not ended, for the pairer. Each has a slot, and is on up to four
 * chains, all from newest to oldest. Every operation takes constant time on average, and memory
 * follows the number that are open at once. All zeroes is empty. */
#pragma once
#include "analysis/spans/span.h"
#include "base/map.h"
#include "base/vec.h"

typedef uint32_t span_slot; /* 0 is none */

enum span_chain {
    CHAIN_KEY,       /* those that the same hit would close */
    CHAIN_THREAD,    /* those that still enclose what their thread is doing */
    CHAIN_ORIGIN,    /* all of one origin */
    CHAIN_GOROUTINE, /* the calls of one goroutine, on whatever threads */
    CHAIN_COUNT,
};

struct span_key {
    uint64_t value; /* a stack pointer, a field's value, or 0 */
    uint32_t type;
    uint32_t owner; /* the process, origin or thread within which the value means something */
};

struct chain {
    span_slot newest, oldest;
    uint32_t length;
};

struct open_span {
    struct span span;
    struct span_key key;
    uint64_t stack_pointer;
    uint64_t children_ns;
    uint64_t goroutine_children_ns;
    span_slot caller, callee; /* across a tail call */
    struct {
        span_slot older, newer;
        bool linked;
    } links[CHAIN_COUNT];
};

struct key_chain {
    struct span_key key;
    struct chain chain;
};

struct open_spans {
    VEC(struct open_span) slots;
    u32_list free_slots;
    MAP(struct key_chain) keys;
};

void open_spans_deinit(struct open_spans *open);

/* Gives a zeroed span, on the chain of its key. Moves the others. */
span_slot open_spans_add(struct open_spans *open, struct span_key key);
/* The newest span with this key, or 0. */
span_slot open_spans_find(const struct open_spans *open, struct span_key key);
/* Takes a span off the chain of its key, so that no hit finds it. */
void open_spans_hide(struct open_spans *open, span_slot slot);
/* The span must be off the other chains. */
void open_spans_remove(struct open_spans *open, span_slot slot);

void open_spans_link(struct open_spans *open, enum span_chain which, struct chain *chain,
                     span_slot slot);
/* Does nothing if the span is not on the chain. */
void open_spans_unlink(struct open_spans *open, enum span_chain which, struct chain *chain,
                       span_slot slot);
