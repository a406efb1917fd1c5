/* The rows of one DWARF line program, versions 2 to 5.
 *
 * libdw sorts the rows of all sequences together. A function that the linker discarded keeps its
 * sequence, at address 0, and its rows would then be mixed with those of real code. */
#pragma once
#include "base/cursor.h"
#include "base/vec.h"

#define LINE_NO_FILE UINT32_MAX

/* It holds until the next row. A sequence ends in a row with LINE_NO_FILE. */
struct line_row {
    uint64_t addr;
    uint32_t file, line;
};

typedef VEC(struct line_row) line_row_list;

/* Fills an empty list, by rising address. `bytes` start at the program's header. Damaged,
 * discarded and overlapping sequences are left out. */
void line_program_run(struct cursor bytes, line_row_list *ret);

/* What linkers put in place of a discarded function's address. */
static inline bool line_addr_is_discarded(uint64_t addr) {
    return addr <= 1 || addr >= UINT64_MAX - 1 || addr == UINT32_MAX || addr == UINT32_MAX - 1;
}
