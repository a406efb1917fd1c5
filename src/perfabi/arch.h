/* A processor's registers, as perf numbers them (PERF_REG_*) and as probes fetch them. */
#pragma once
#include <stdbool.h>

#include "base/arch.h"

struct perf_arch {
    uint8_t sp;       /* 0 if not known */
    bool return_pops; /* a return takes its address off the stack */

    /* The rest is for processors whose stacks sonde unwinds, or on which it probes. */
    uint8_t pc;
    uint8_t call_register;        /* holds a system call's first argument until it returns */
    uint64_t general_registers;   /* a bit for each */
    const uint8_t *dwarf_numbers; /* for each of those; NULL if they are the same */
    uint64_t vector_granules_bit; /* of the register that has the vector length, if any */
    /* This process's vector length, in units of 64 bits; 0 if not known. May be NULL. */
    uint64_t (*own_vector_granules)(void);
    /* Whether these are the registers that perf asks for to unwind. */
    bool (*is_perfs_mask)(uint64_t mask);
    /* Whether a jump on the condition with this code is taken. */
    bool (*condition_holds)(uint64_t code, uint64_t flags);
};

/* All zeroes for a processor that has no file here. */
const struct perf_arch *perf_arch_of(enum arch arch);
