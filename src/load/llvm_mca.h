/* LLVM's simulator of a processor's pipeline, run as a program. */
#pragma once
#include "model/disassembler.h"

/* As disassembler.simulate. */
MUST_CHECK struct error *llvm_mca_run(const char *triple, const char *processor,
                                      const char *assembly, struct simulation *ret);
/* Says what to install, unless it is there. */
MUST_CHECK struct error *llvm_mca_check(void);
/* All zeroes unless `report` is a whole one. */
struct simulation llvm_mca_parse(const char *report);
