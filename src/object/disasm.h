/* Disassembly, by running objdump or llvm-objdump: the libraries that distributions ship do not
 * know SVE, LSE or AVX-512. The tool sees only the bytes given here, never the profiled file. */
#pragma once
#include "base/arch.h"
#include "base/error.h"
#include "base/instruction.h"

/* Decodes all the pieces, thousands to one run of the tool. The instructions' texts are kept in
 * `strings`. If no tool is installed, the error's system_code is ENOENT and it names the package.
 * Works for x86-64, x86 and aarch64, on any host. */
MUST_CHECK struct error *disasm_run(enum arch arch, struct disasm_piece *pieces, size_t count,
                                    struct strtab *strings);
