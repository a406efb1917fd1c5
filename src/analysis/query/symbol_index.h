/* The functions or images of one run or several, under dense ids that all the runs share.
 * Across runs only names count, as run_matching.h gives them. */
#pragma once
#include "analysis/query/report.h"
#include "analysis/query/run_matching.h"

enum symbol_index_grain {
    INDEX_BY_SYMBOL, /* within a single run, namesakes such as static functions stay apart */
    INDEX_BY_NAME,   /* namesakes in an image are one, and so are a function's inlined copies */
    INDEX_BY_IMAGE,
};

struct symbol_index_entry {
    struct {
        uint32_t image, name, namesake;
    } key;
    const char *image, *name; /* `name` is NULL for an image */
    uint32_t run;             /* where it was first seen */
    symbol_id symbol;
};

struct symbol_index {
    struct run *const *runs; /* borrowed */
    size_t run_count;
    enum symbol_index_grain grain;
    MAP(struct symbol_index_entry) entries;
    u32_list *of_symbol;            /* by run, then by symbol id: the entry plus one, or 0 */
    struct matched_image **matched; /* by run, then by image id; NULL for a single run */
    struct strtab names;
};

void symbol_index_init(struct symbol_index *symbol_index, struct run *const *runs, size_t run_count,
                       enum symbol_index_grain grain);
void symbol_index_deinit(struct symbol_index *symbol_index);

/* Notes what was matched across runs by more than its name. */
void symbol_index_describe(const struct symbol_index *symbol_index, struct report *report);

uint32_t symbol_index_add(struct symbol_index *symbol_index, size_t run, symbol_id symbol);

/* The entry that a symbol belongs to, added if need be. */
static inline uint32_t symbol_index_id(struct symbol_index *symbol_index, size_t run,
                                       symbol_id symbol) {
    uint32_t known = symbol_index->of_symbol[run].at[symbol];
    return known ? known - 1 : symbol_index_add(symbol_index, run, symbol);
}

/* Whether --image and --symbol choose the entry. */
static inline bool symbol_index_is_chosen(const struct symbol_index *symbol_index, uint32_t id) {
    const struct symbol_index_entry *entry = &symbol_index->entries.at[id];
    return symbol_index->runs[entry->run]->symbol_chosen[entry->symbol];
}
