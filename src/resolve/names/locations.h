/* From an object's places to a dictionary's locations and source files. */
#pragma once
#include "model/dict.h"
#include "object/lines.h"

struct locator {
    struct dict *dict;
    const struct object *object;
    struct lines *lines;
    place_list places;
    uint64_t end; /* the address up to which the last answer holds */
};

/* False if the object has no lines. If it has some that cannot be used, the dictionary is warned.
 * Call locator_deinit afterwards either way. */
bool locator_init(struct locator *locator, struct dict *dict, struct object *object);
void locator_deinit(struct locator *locator);

/* The location of an address in the function `symbol`; 0 if it has none. */
location_id locator_find(struct locator *locator, symbol_id symbol, uint64_t elf_addr);

/* Adds a source file, with a fingerprint of its text unless that was written after `built`. */
file_id locations_add_file(struct dict *dict, const char *path, time_t built);
