/* The part of a compilation unit that -gsplit-dwarf moves out to a .dwo file, and that dwp packs
 * into a .dwp file. The binary keeps a skeleton with the unit's id, lines and addresses.
 *
 * libdw reads packages only from 0.191 on, and opens .dwo files by rules of its own. So it is shown
 * one unit's sections at a time, and addresses, which need the skeleton, are decoded here. */
#pragma once
#include <elfutils/libdw.h>

#include "base/vec.h"
#include "object/object.h"

struct split_unit;

/* What all the split units of one binary share. Set all but the last two members. */
struct split_source {
    const struct object *binary, *holder; /* the second has the DWARF, and may be a debug file */
    struct cursor addresses, ranges;      /* its .debug_addr and .debug_ranges */
    struct object *package;
    bool package_was_sought;
};

struct code_range {
    uint64_t start, end;
};

typedef VEC(struct code_range) code_range_list;

void split_source_deinit(struct split_source *source);

/* The name of a unit's .dwo file; NULL if it is no skeleton. */
const char *split_unit_file(Dwarf_Die *skeleton);
/* NULL unless a unit with the skeleton's id is found. It borrows from `source`. */
struct split_unit *split_unit_open(struct split_source *source, Dwarf_Die *skeleton);
/* Accepts NULL. */
void split_unit_destroy(struct split_unit *unit);

Dwarf_Die *split_unit_root(struct split_unit *unit);
/* Appends the addresses of an entry of this unit. */
void split_unit_ranges(const struct split_unit *unit, Dwarf_Die *die, code_range_list *ret);
