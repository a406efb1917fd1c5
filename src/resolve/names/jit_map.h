/* The names that a JIT compiler has given to its code, in order, and when. Code is freed and its
 * address used again, so an entry holds until a later one covers the address. All zeroes is empty.
 *
 * A perf-PID.map file has one `START SIZE name` to a line, in hexadecimal, and no times. */
#pragma once
#include "base/strtab.h"

/* From one moment to another, both included, on CLOCK_MONOTONIC. */
struct jit_period {
    uint64_t first_ns, last_ns;
};

#define JIT_ANY_TIME ((struct jit_period){0, UINT64_MAX})

struct jit_entry {
    uint64_t start, size;
    const char *name;
    struct jit_period made; /* at some moment of this; neither end is before that of the last */
};

/* Entries of about one size that touch one aligned block of about that size. */
struct jit_block {
    struct {
        uint64_t number, level;
    } key;
    u32_list entries; /* oldest first */
};

struct jit_map {
    VEC(struct jit_entry) entries;
    MAP(struct jit_block) blocks;
    uint32_t levels; /* a bit for each that is in use */
    struct strtab names;
};

struct jit_answer {
    const char *name; /* lives as long as the map; NULL if there is none, or it is in doubt */
    /* Several names are possible. If one is given, it is the last of some that all came later. */
    bool has_rivals;
};

void jit_map_deinit(struct jit_map *map);
/* Copies the name. An entry without one, or of an impossible size, is left out. */
void jit_map_add(struct jit_map *map, struct jit_entry entry);
/* Adds the whole lines of `text`, skipping those that are not entries, and returns their length. */
size_t jit_map_parse(struct jit_map *map, const char *text, size_t size, struct jit_period made);
/* The last entry that covers `addr`, or NULL. Valid until the map changes. */
const struct jit_entry *jit_map_find(const struct jit_map *map, uint64_t addr);
/* The name of the code that was at `addr` throughout `when`. Code may run before it is announced,
 * so the first name of an address also serves for the time before it. */
struct jit_answer jit_map_name(const struct jit_map *map, uint64_t addr, struct jit_period when);
