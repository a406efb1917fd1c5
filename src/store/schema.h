/* How a dictionary's tables become columns. Those whose rows are plain structs are described
 * member by member, and one description serves writing, reading and merging. The order of members
 * is the order of columns, so new ones go last. */
#pragma once
#include "model/dict.h"
#include "store/section.h"

enum member_type {
    MEMBER_NUMBER,
    MEMBER_DELTA, /* a signed number, stored as the change from the row before */
    MEMBER_ENUM,  /* `detail` is its highest value; any beyond is read as 0 */
    MEMBER_TEXT,
    MEMBER_ID, /* `detail` is the table */
};

struct member {
    uint16_t offset, size;
    enum member_type type;
    uint32_t detail;
};

struct schema {
    uint32_t built_in; /* rows that every dictionary starts with; they are not stored */
    size_t row_size;
    size_t key_size; /* 0 if rows are appended rather than found by key */
    const struct member *members;
    size_t member_count; /* 0 for the tables that have code of their own */
};

extern const struct schema schemas[TABLES_WITH_IDS];

/* Room for a row of any table that has members. */
union row {
    struct origin origin;
    struct process process;
    struct thread thread;
    struct event event;
    struct image image;
    struct symbol symbol;
    struct source_file file;
    struct location location;
};

struct rows {
    char *at;
    size_t count;
};

/* TABLE_COMMS is no part of a dictionary, and has no rows here. */
struct rows schema_rows(const struct dict *dict, enum table_kind table);
/* For a table with members: the id of the row with the same key, or else of `row`, appended. */
uint32_t schema_add_row(struct dict *dict, enum table_kind table, const union row *row);

/* One input may know a frame better than another, if only it had the debug information. */
static inline int frame_naming_quality(const struct frame *frame) {
    return frame->location ? 2 : frame->symbol != frame->key.first_symbol;
}

static inline uint64_t member_get(const struct member *member, const void *row) {
    uint64_t value = 0;
    memcpy(&value, (const char *)row + member->offset, member->size == 8 ? 8 : 4);
    return value;
}

static inline void member_set(const struct member *member, void *row, uint64_t value) {
    memcpy((char *)row + member->offset, &value, member->size == 8 ? 8 : 4);
}

/* The columns of the other tables. A table with ids has them in column 0. */
enum {
    COLUMN_ID,
};

/* As the members of TABLE_SYMBOLS, for symbol_decoder.h. */
enum symbol_column {
    SYMBOL_COLUMN_IMAGE = 1,
    SYMBOL_COLUMN_NAME,
    SYMBOL_COLUMN_START,
    SYMBOL_COLUMN_SIZE,
    SYMBOL_COLUMN_KIND,
};

enum point_column {
    POINT_COLUMN_GROUP = 1,
    POINT_COLUMN_NAME,
    POINT_COLUMN_KIND,
    POINT_COLUMN_FIELD_COUNT,
    POINT_COLUMN_FIELD_NAME,
    POINT_COLUMN_FIELD_TYPE,
    POINT_COLUMNS,
};

enum frame_column {
    FRAME_COLUMN_SYMBOL = 1,
    FRAME_COLUMN_OFFSET, /* from the symbol's start */
    FRAME_COLUMN_FLAGS,
    FRAME_COLUMNS,
};

/* A call site has few callees. So the frames seen below each frame are numbered, and a stack names
 * its frame by that slot, giving the frame's id only when it fills the slot. */
enum stack_column {
    STACK_COLUMN_PARENT = 1, /* the distance back to it */
    STACK_COLUMN_SLOT,       /* doubled, plus 1 if it is new */
    STACK_COLUMN_FRAME,
    STACK_COLUMNS,
};

enum comm_column {
    COMM_COLUMN_TEXT = 1,
    COMM_COLUMNS,
};

enum naming_column {
    NAMING_COLUMN_SYMBOL = 1, /* 0 for the frame's first symbol, else the id plus 1 */
    NAMING_COLUMN_LOCATION,
    NAMING_COLUMNS,
};

enum code_column {
    CODE_COLUMN_SYMBOL,
    CODE_COLUMN_SIZE,
    CODE_COLUMN_BYTES,
    CODE_COLUMN_LINE_COUNT,
    CODE_COLUMN_LINE_OFFSET,
    CODE_COLUMN_LINE_LOCATION,
    CODE_COLUMN_ARCH,
    CODE_COLUMN_PRODUCER,
    CODE_COLUMN_CASE_COUNT,
    CODE_COLUMN_CASE_JUMP,
    CODE_COLUMN_CASE_TARGET,
    CODE_COLUMNS,
};

enum counter_column {
    COUNTER_COLUMN_NAME,
    COUNTER_COLUMN_VALUE,
    COUNTER_COLUMNS,
};

enum execution_column {
    EXECUTION_COLUMN_PROCESS,
    EXECUTION_COLUMN_PROGRAM,
    EXECUTION_COLUMN_START,
    EXECUTION_COLUMNS,
};

/* Records that differ only in time, weight, stack and values share a context of their chunk. */
enum context_column {
    CONTEXT_COLUMN_KIND, /* doubled, plus 1 if its records have stacks */
    CONTEXT_COLUMN_THREAD,
    CONTEXT_COLUMN_COMM,
    CONTEXT_COLUMN_CPU,     /* plus 1, so that NO_CPU is 0 */
    CONTEXT_COLUMN_SUBJECT, /* the event, point, woken thread or state */
    CONTEXT_COLUMN_COUNT,
    CONTEXT_COLUMN_LAYOUT, /* a letter for each of a record's values */
    CONTEXT_COLUMNS,
};

enum {
    LAYOUT_NUMBER = 'n',
    LAYOUT_TEXT = 't',
};

/* Samples have columns of their own, so that a reader can pass over them or over the rest.
 * Release 1.0.0 reads only the time and the stack of a kind that it does not know, so the values of
 * the kinds after it must stay out of the columns of hits. */
enum record_column {
    RECORD_COLUMN_CONTEXT,
    RECORD_COLUMN_SAMPLE_TIME,
    RECORD_COLUMN_SAMPLE_WEIGHT,
    RECORD_COLUMN_SAMPLE_STACK,
    RECORD_COLUMN_TIME,
    RECORD_COLUMN_STACK,
    RECORD_COLUMN_STACK_POINTER,
    RECORD_COLUMN_HIT_NUMBER,
    RECORD_COLUMN_HIT_TEXT,
    RECORD_COLUMN_NUMBER,
    RECORD_COLUMN_TEXT,
    RECORD_COLUMNS,
};

static inline enum record_column schema_value_column(bool of_hit, char letter) {
    if (letter == LAYOUT_TEXT)
        return of_hit ? RECORD_COLUMN_HIT_TEXT : RECORD_COLUMN_TEXT;
    return of_hit ? RECORD_COLUMN_HIT_NUMBER : RECORD_COLUMN_NUMBER;
}
