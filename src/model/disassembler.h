/* What analyses of machine code need from outside a recording: a disassembler, and the profiled
 * binaries if they are still there. The command line supplies it. */
#pragma once
#include "base/error.h"
#include "base/instruction.h"
#include "model/dict.h"

/* A turn of a loop on a simulated processor. All zeroes if the simulator does not know both. */
struct simulation {
    uint32_t instructions;
    double cycles;
    /* What it would take if only dispatch, or only the busiest port, held it up. */
    double dispatch_cycles, port_cycles;
    double longest_use; /* of any port by one instruction */
};

struct disassembler {
    /* If the function's binary is found, puts what `dict->codes` lacks of its bytes and lines
     * there. This and the next may add symbols. */
    void (*fetch_code)(const struct disassembler *self, struct dict *dict, symbol_id function);
    /* The function at an ELF address of an image; 0 if the binary is not found. */
    symbol_id (*function_at)(const struct disassembler *self, struct dict *dict, image_id image,
                             uint64_t elf_addr);
    /* As disasm_run. The instructions' texts last as long as the disassembler. */
    struct error *(*decode)(const struct disassembler *self, enum arch arch,
                            struct disasm_piece *pieces, size_t count);
    /* The names are LLVM's. If no simulator is installed, the error names its package. */
    struct error *(*simulate)(const char *triple, const char *processor, const char *assembly,
                              struct simulation *ret);
};
