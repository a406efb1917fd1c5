/* A typed table: what most analyses return, and all that the text, CSV and JSON writers know.
 * Add the columns, then for each row call table_row and give one cell per column, in order.
 * The table copies every string. */
#pragma once
#include "base/strtab.h"

enum column_type {
    /* table_text */
    COLUMN_TEXT,
    COLUMN_SYMBOL, /* a function's name, which text may shorten */
    /* table_int */
    COLUMN_INT,
    COLUMN_ADDRESS,
    COLUMN_NANOSECONDS, /* text picks a unit */
    COLUMN_BYTES,
    COLUMN_BOOL,
    /* table_real */
    COLUMN_REAL,
    COLUMN_PERCENT,
    COLUMN_SECONDS,
    /* table_counts */
    COLUMN_HISTOGRAM, /* an array in JSON, small bars in text */
};

enum column_flag {
    COLUMN_IN_ARRAY = 1,  /* JSON gathers the columns with this key into an array */
    COLUMN_IN_OBJECT = 2, /* or into an object, by `member` */
    COLUMN_DATA_ONLY = 4, /* not in text */
    COLUMN_TEXT_ONLY = 8, /* not in CSV or JSON */
    COLUMN_INDENTED = 16, /* text indents it by the row's depth */
    COLUMN_OPTIONAL = 32, /* text drops it before it lets the table outgrow the terminal */
    COLUMN_BRANCHES = 64, /* text draws the hierarchy before it, in a form that suits deep trees */
    COLUMN_QUIET = 128,   /* text leaves zero and null blank */
    COLUMN_RIGHT = 256,   /* text that holds a figure: aligned right, and never shortened */
    COLUMN_SECTION = 512, /* of the first column: text gives each new value a line above its rows */
    COLUMN_WORDS = 1024,  /* text with spaces between words: an array of them in JSON */
    COLUMN_DERIVED = 2048, /* it may differ between runs whose rows are the same thing */
};

struct column {
    const char *key;    /* the JSON field. Scripts depend on it */
    const char *member; /* which of an array or object: the CSV heading is KEY:MEMBER */
    const char *title;  /* the text heading; the key if NULL */
    const char *above;  /* a text heading over neighbours that share it, such as their event */
    enum column_type type;
    unsigned flags;
};

struct cell {
    union {
        const char *text;
        int64_t integer;
        double real;
        struct {
            uint32_t first, count; /* in the table's `counts` */
        } list;
    };
    bool is_null;
};

struct table {
    const char *key;   /* the JSON field that holds it */
    const char *title; /* for text; may be NULL */
    bool is_record;    /* has one row: a JSON object, and "title: value" lines in text */
    bool is_list; /* holds sentences: text gives each cell a paragraph, under a bullet for each row
                   */
    bool is_banded;    /* text repeats the first column, whole, beside those that do not fit */
    bool is_spaced;    /* text puts a blank line before each row of depth 0 */
    size_t text_limit; /* the rows that text shows unless --limit is given; 0 for all */
    const char *more; /* static: the option that shows the rows that text leaves out; may be NULL */
    size_t cut_rows;  /* how many table_cut removed */
    VEC(struct column) columns;
    VEC(struct cell) cells;
    u32_list depths; /* one for each row */
    u64_list counts;
    struct strtab strings;
};

struct table *table_create(const char *key, const char *title);
/* Accepts NULL. */
void table_destroy(struct table *table);

void table_add_column(struct table *table, struct column column);
#define table_column(table, ...) table_add_column(table, (struct column){__VA_ARGS__})

/* `depth` is 0 except in a hierarchy, whose parents come before their children. */
void table_row(struct table *table, uint32_t depth);
/* NULL text, and a real that is not finite, give a null cell. */
void table_text(struct table *table, const char *text);
PRINTF_LIKE(2, 3) void table_printf(struct table *table, const char *format, ...);
void table_int(struct table *table, int64_t value);
/* A null cell unless `is_known`. */
void table_int_if(struct table *table, bool is_known, int64_t value);
void table_real(struct table *table, double value);
void table_counts(struct table *table, const uint64_t *counts, size_t count);
void table_null(struct table *table);

/* Keeps the first `limit` rows, and has text show them all. */
void table_cut(struct table *table, size_t limit);

static inline size_t table_row_count(const struct table *table) {
    return table->depths.count;
}

static inline const struct cell *table_cell(const struct table *table, size_t row, size_t column) {
    return &table->cells.at[row * table->columns.count + column];
}

/* The index of the first column with this key, and this member unless it is NULL; or -1. */
int table_find_column(const struct table *table, const char *key, const char *member);
