/* The tables that give a Python instruction its line: co_lnotab in 3.9, and the two forms of
 * co_linetable in 3.10 and from 3.11 on. */
#pragma once
#include "base/cursor.h"

/* `offset` is in bytes, and negative before the first instruction. 0 if it has no line. */
uint32_t python_lines_find(struct cursor table, uint32_t minor, uint32_t first_line,
                           int32_t offset);
