/* Disassembles each piece of code once. Several parts of a report read the same hot functions. */
#pragma once
#include "base/arch.h"
#include "base/error.h"
#include "base/instruction.h"

struct decoded_piece {
    struct decoded_key {
        uint64_t addr, arch;
        uint64_t low, high; /* a hash of its bytes */
    } key;
    instruction_list instructions;
};

/* All zeroes is empty. */
struct decoded_code {
    MAP(struct decoded_piece) pieces;
    struct strtab strings;
};

void decoded_code_deinit(struct decoded_code *code);
/* As disasm_run. The instructions' texts last as long as `code`. */
MUST_CHECK struct error *decoded_code_fill(struct decoded_code *code, enum arch arch,
                                           struct disasm_piece *pieces, size_t count);
