/* The functions or images of one run or several, under dense ids that all the runs share.
 * Across runs only names count, as kinship.h gives them. */
#pragma once
#include "analysis/query/kinship.h"
#include "analysis/query/report.h"

enum roster_grain {
    ROSTER_SYMBOLS, /* within a single run, namesakes such as static functions stay apart */
    ROSTER_NAMES,   /* namesakes in an image are one, and so are a function's inlined copies */
    ROSTER_IMAGES,
};

struct roster_entry {
    struct {
        uint32_t image, name, namesake;
    } key;
    const char *image, *name; /* `name` is NULL for an image */
    uint32_t run;             /* where it was first seen */
    symbol_id symbol;
};

struct roster {
    struct run *const *runs; /* borrowed */
    size_t run_count;
    enum roster_grain grain;
    MAP(struct roster_entry) entries;
    u32_list *of_symbol;    /* by run, then by symbol id: the entry plus one, or 0 */
    struct kin_image **kin; /* by run, then by image id; NULL for a single run */
    struct strtab names;
};

void roster_init(struct roster *roster, struct run *const *runs, size_t run_count,
                 enum roster_grain grain);
void roster_deinit(struct roster *roster);

/* Notes what was matched across runs by more than its name. */
void roster_describe(const struct roster *roster, struct report *report);

uint32_t roster_add(struct roster *roster, size_t run, symbol_id symbol);

/* The entry that a symbol belongs to, added if need be. */
static inline uint32_t roster_id(struct roster *roster, size_t run, symbol_id symbol) {
    uint32_t known = roster->of_symbol[run].at[symbol];
    return known ? known - 1 : roster_add(roster, run, symbol);
}

/* Whether --image and --symbol choose the entry. */
static inline bool roster_is_chosen(const struct roster *roster, uint32_t id) {
    const struct roster_entry *entry = &roster->entries.at[id];
    return roster->runs[entry->run]->symbol_chosen[entry->symbol];
}
