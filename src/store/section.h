/* A chunk's contents are sections: some rows of one table, stored column by column so that like
 * values compress together. Readers pass over the tables and columns that they do not know. */
#pragma once
#include "base/cursor.h"
#include "store/chunk.h"

/* These numbers are stored. A table refers only to itself and to those above it. */
enum table_kind {
    TABLE_ORIGINS,
    TABLE_PROCESSES,
    TABLE_THREADS,
    TABLE_EVENTS,
    TABLE_POINTS,
    TABLE_IMAGES,
    TABLE_SYMBOLS,
    TABLE_FILES,
    TABLE_LOCATIONS,
    TABLE_FRAMES,
    TABLE_STACKS,
    TABLE_COMMS,
    TABLES_WITH_IDS,
    TABLE_NAMINGS = 32,
    TABLE_CODES,
    TABLE_COUNTERS,
    TABLE_WARNINGS,
    TABLE_EXECUTIONS,
    TABLE_CONTEXTS = 64,
    TABLE_RECORDS,
};

enum {
    SECTION_COLUMNS = 32,
    SECTION_TEXT_LIMIT = 256 << 10, /* longer text is cut */
};

/* All zeroes is empty. */
struct section_writer {
    size_t rows;
    struct buffer columns[SECTION_COLUMNS];
};

void section_writer_deinit(struct section_writer *section);
size_t section_size(const struct section_writer *section, size_t column_count);
/* Moves the rows, if there are any, into the chunk being written. */
void section_write(struct section_writer *section, enum table_kind table, size_t column_count,
                   struct chunk_writer *out);
void section_put_text(struct buffer *column, const char *text);

/* An id as a step up from the `highest` in its column so far, which is short because ids are
 * given out in order of first use; or else as itself. */
static inline void section_put_id(struct buffer *column, uint32_t id, uint32_t *highest) {
    buffer_varint(column, id > *highest ? (uint64_t)(id - *highest) * 2 - 1 : (uint64_t)id * 2);
    *highest = MAX(*highest, id);
}

/* A varint in a column whose values take one byte or two, in no order that a branch could foresee.
 */
static inline uint64_t section_get_uneven(struct cursor *column) {
    if (column->left < 2 || column->at[0] & column->at[1] & 0x80)
        return cursor_varint(column);
    unsigned first = column->at[0], goes_on = first >> 7;
    uint64_t value = (first & 0x7f) | (column->at[1] << 7 & -goes_on);
    column->at += 1 + goes_on;
    column->left -= 1 + goes_on;
    return value;
}

static inline uint32_t section_get_id(struct cursor *column, uint32_t *highest) {
    uint64_t code = section_get_uneven(column);
    uint32_t is_step = -(uint32_t)(code & 1); /* a mask, as a branch would be unpredictable */
    uint32_t id = (uint32_t)(code / 2) + ((*highest + 1) & is_step);
    *highest = (id & is_step) | (*highest & ~is_step);
    return id;
}

struct section {
    uint64_t table, rows;
    struct cursor columns[SECTION_COLUMNS];
};

/* False at the end of `contents`, which has then `failed` if it was malformed. */
bool section_next(struct cursor *contents, struct section *ret);
/* Whether a read went past the end of a column. */
bool section_failed(const struct section *section);
