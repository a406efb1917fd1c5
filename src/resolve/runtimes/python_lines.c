#include "resolve/runtimes/python_lines.h"

/* The forms of an entry from 3.11 on. Those below FORM_ONE_LINE stay on the line. */
enum {
    FORM_ONE_LINE = 10, /* plus the step, up to 2 */
    FORM_NO_COLUMNS = 13,
    FORM_LONG,
    FORM_NO_LINE,
};

/* Pairs of a step in the code and a step in the lines. */
static uint32_t find_in_steps(struct cursor table, uint32_t line, int64_t offset) {
    while (table.left >= 2 && (offset -= cursor_u8(&table)) >= 0)
        line += (uint32_t)(int8_t)cursor_u8(&table);
    return line;
}

/* Pairs of a range's size and the step to its line. */
static uint32_t find_in_ranges(struct cursor table, uint32_t line, int64_t offset) {
    while (table.left >= 2) {
        offset -= cursor_u8(&table);
        int8_t step = (int8_t)cursor_u8(&table);
        line += step == INT8_MIN ? 0 : (uint32_t)step;
        if (offset < 0)
            return step == INT8_MIN ? 0 : line;
    }
    return 0;
}

/* Six bits to a byte, and the lowest of all is the sign. */
static uint32_t read_step(struct cursor *table) {
    uint32_t bits = 0;
    for (unsigned shift = 0, byte = 64; byte & 64 && shift < 32; shift += 6) {
        byte = cursor_u8(table);
        bits |= (byte & 63) << shift;
    }
    return bits & 1 ? -(bits >> 1) : bits >> 1;
}

/* Only the first byte of an entry has its top bit set, so columns are simply stepped over. */
static uint32_t find_in_locations(struct cursor table, uint32_t line, int64_t offset) {
    while (table.left) {
        unsigned head = cursor_u8(&table), form = head >> 3 & 15;
        if (head < 128)
            continue;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += read_step(&table);
        else if (form >= FORM_ONE_LINE && form < FORM_NO_COLUMNS)
            line += form - FORM_ONE_LINE;
        if ((offset -= 2 * (int64_t)((head & 7) + 1)) < 0)
            return form == FORM_NO_LINE ? 0 : line;
    }
    return 0;
}

uint32_t python_lines_find(struct cursor table, uint32_t minor, uint32_t first_line,
                           int32_t offset) {
    if (offset < 0)
        return first_line;
    if (minor < 10)
        return find_in_steps(table, first_line, offset);
    return (minor == 10 ? find_in_ranges : find_in_locations)(table, first_line, offset);
}
