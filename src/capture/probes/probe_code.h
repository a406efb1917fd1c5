/* The instructions of the functions that are to be probed, cold parts included, and which of them
 * the kernel can safely replace by a breakpoint. */
#pragma once
#include "base/instruction.h"
#include "capture/probes/probe_files.h"
#include "perfabi/probe_site.h"

struct function_code {
    struct code_range main;        /* given */
    const char *symbol;            /* given */
    VEC(struct code_range) cold;   /* what the compiler moved out of line */
    instruction_list instructions; /* of all parts, by address */
};

void function_code_deinit(struct function_code *code);
bool function_code_holds(const struct function_code *code, uint64_t elf_addr);

/* Fills in all the functions, with two runs of the disassembler. Fails as disasm_run does. */
MUST_CHECK struct error *probe_code_read(struct probe_file *file, struct function_code *codes,
                                         size_t count, struct strtab *strings);

enum {
    INSTRUCTION_BYTES_LIMIT = 15,
};

/* The bytes of the instruction at an address, and some after it. They are put in `room`. */
struct cursor probe_code_bytes(struct probe_file *file, uint64_t elf_addr,
                               uint8_t room[INSTRUCTION_BYTES_LIMIT]);
/* Whether the unwind tables say that something lies on the stack above the return address. */
bool probe_code_has_frame(struct probe_file *file, uint64_t elf_addr);
/* Whether the kernel would run the instruction correctly out of line. */
bool probe_code_is_steppable(struct probe_file *file, uint64_t elf_addr);
/* Between a load-exclusive and its store, where a breakpoint makes the store fail for ever. */
bool probe_code_is_in_exclusive(const struct probe_file *file, const struct function_code *code,
                                const struct instruction *at);
