/* Interned strings. Ids are dense, id 0 is "", and a string's address never changes.
 * All zeroes is empty. */
#pragma once
#include "base/map.h"

struct strtab_entry {
    struct {
        uint64_t low, high;
    } key; /* a 128-bit hash stands for the text */
    char *text;
};

struct strtab {
    MAP(struct strtab_entry) entries;
};

void strtab_deinit(struct strtab *table);
/* `text` need not be terminated. */
uint32_t strtab_add_bytes(struct strtab *table, const char *text, size_t length);
/* NULL counts as "". */
uint32_t strtab_add(struct strtab *table, const char *text);

/* One more than the highest id. */
static inline size_t strtab_count(const struct strtab *table) {
    return table->entries.count + 1;
}

static inline const char *strtab_text(const struct strtab *table, uint32_t id) {
    return id ? table->entries.at[id - 1].text : "";
}

/* The table's own copy of `text`. */
static inline const char *strtab_keep(struct strtab *table, const char *text) {
    return strtab_text(table, strtab_add(table, text));
}
