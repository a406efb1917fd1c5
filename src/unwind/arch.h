/* What unwinding needs to know of a processor. */
#pragma once
#include <stddef.h>

#include "unwind/instruction.h"

enum {
    UNWIND_REACH = 16
};

/* The code on both sides of an address, which is that of bytes[UNWIND_REACH]. */
struct unwind_window {
    uint8_t bytes[2 * UNWIND_REACH];
};

enum unwind_idiom {
    IDIOM_NONE,
    IDIOM_SIGRETURN,   /* where a signal handler returns to */
    IDIOM_PLANTED,     /* the return address that a coroutine's first function is given */
    IDIOM_THREAD,      /* a new thread's first call, in a libc with no unwind data */
    IDIOM_CLONE,       /* just after the system call, where parent and child run the same code */
    IDIOM_SWITCH_BACK, /* loads the stack pointer from a register that a call preserves */
    IDIOM_FIRST_STUB,  /* of a PLT, which jumps to the loader with two words pushed */
    IDIOM_FRAMELESS,   /* a PLT stub or a return: the stack is as it was on entry */
};

enum unwind_call {
    CALL_NONE,
    CALL_INDIRECT,
    CALL_DIRECT,
};

struct unwind_pattern {
    enum unwind_idiom idiom;
    /* Bytes in hexadecimal, with "." for any digit, and "|" wherever the address may be. */
    const char *text;
};

struct unwind_arch {
    const struct unwind_abi *abi;          /* NULL if only chains can be followed */
    const struct unwind_pattern *patterns; /* the first that matches counts */
    size_t pattern_count;
    /* Fills in a zeroed instruction, whose length is never left 0. */
    void (*decode)(const uint8_t code[UNWIND_INSTRUCTION_BYTES], struct unwind_instruction *ret);
    /* As idiom.h describes them. Each may be NULL. */
    enum unwind_call (*call_before)(const uint8_t *end, int64_t *distance);
    bool (*code_calls)(const uint8_t *code, size_t size, int64_t distance);
    bool (*code_jumps)(const uint8_t *code, size_t size, int64_t distance);
    bool (*code_jumps_indirectly)(const uint8_t *code, size_t size);
};

/* All zeroes for a processor that has no file here. */
const struct unwind_arch *unwind_arch_of(enum arch arch);

/* NULL unless sonde can unwind this architecture. */
static inline const struct unwind_abi *unwind_abi(enum arch arch) {
    return unwind_arch_of(arch)->abi;
}

/* Serves to follow the chains of the others. */
extern const struct unwind_abi unwind_chain_abi;

static inline int32_t unwind_code_word(const uint8_t *code) {
    int32_t word;
    memcpy(&word, code, sizeof word);
    return word;
}
