/* The listings that objdump and llvm-objdump print without raw bytes. Private to disasm. */
#pragma once
#include "base/arch.h"
#include "base/instruction.h"

/* Piece N is the section with this prefix and the number N. */
#define DISASM_SECTION_PREFIX ".text."

/* Replaces the pieces' instructions. False unless the listing covers them all. Alters `listing`. */
bool disasm_listing_parse(enum arch arch, char *listing, struct disasm_piece *pieces, size_t count,
                          struct strtab *strings);
