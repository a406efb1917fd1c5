/* The entries of a perf-PID.map file, in which a JIT compiler names its code: one
 * `START SIZE name` to a line, in hexadecimal. Code is replaced as the program runs, so where
 * entries overlap the later one wins. All zeroes is empty. */
#pragma once
#include "base/strtab.h"

struct jit_entry {
    uint64_t start, size;
    const char *name;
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

void jit_map_deinit(struct jit_map *map);
/* Adds the whole lines of `text`, skipping those that are not entries, and returns their length. */
size_t jit_map_parse(struct jit_map *map, const char *text, size_t size);
/* Valid until the map changes; NULL if no entry covers `addr`. */
const struct jit_entry *jit_map_find(const struct jit_map *map, uint64_t addr);
