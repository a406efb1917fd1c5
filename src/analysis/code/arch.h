/* What kind of work a processor's instructions do, and on which registers. */
#pragma once
#include "analysis/code/operation.h"
#include "base/arch.h"
#include "base/instruction.h"

enum work {
    WORK_OTHER,
    WORK_LOAD, /* into a general register */
    WORK_STEP, /* adds a constant to one */
    WORK_INTEGER,
    WORK_FLOAT,
    WORK_VECTOR,
    WORK_VECTOR_TRANSFER, /* to or from memory */
    WORK_WAIT,
};

struct reading {
    enum work work;
    const char *isa;
    uint32_t bits;
    bool isa_is_newer; /* than another of the same width */
    bool feeds_address;
    uint32_t written, sources, addressing; /* general registers, a bit for each */
};

/* LLVM's name for the processors whose origin.cpu_id matches a glob. */
struct processor_name {
    const char *ids, *name;
};

struct code_arch {
    struct reading (*read)(const struct instruction *instruction);
    uint32_t frame_registers; /* those that address the stack frame */
    struct operation (*operation_of)(const struct instruction *instruction);
    uint8_t stack_pointer, frame_pointer; /* operands */
    /* Whether compilers use it only when they are told that the processor has wide vectors. */
    bool (*needs_wide_vectors)(const struct instruction *instruction);
    /* The width that is worth building for on a machine with vectors of `bits`. */
    uint32_t (*useful_vector_bits)(uint32_t bits);
    const char *narrow_targets;              /* the values of -march that have no wide vectors */
    const char *native_flag;                 /* which tells GCC and clang */
    const char *triple;                      /* for llvm-mca; NULL if it is not asked */
    const struct processor_name *processors; /* the first match counts; ends with a NULL */
};

/* All zeroes for a processor that has no file here. */
const struct code_arch *code_arch_of(enum arch arch);

/* Whether `word` starts with one of `prefixes`, each of which is followed by a space. */
static inline bool starts_with_any(const char *word, const char *prefixes) {
    for (const char *rest = word; *prefixes; prefixes++) {
        if (*prefixes != ' ')
            rest = rest && *rest == *prefixes ? rest + 1 : NULL;
        else if (rest)
            return true;
        else
            rest = word;
    }
    return false;
}
