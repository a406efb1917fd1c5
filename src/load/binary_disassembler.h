/* The disassembler that analyses are given: objdump, and this machine's binaries by build id.
 * It does no work until it is asked. */
#pragma once
#include "model/disassembler.h"

/* `symfs` is borrowed and may be NULL. */
struct disassembler *binary_disassembler_create(const char *symfs);
/* Accepts NULL. */
void binary_disassembler_destroy(struct disassembler *disassembler);
