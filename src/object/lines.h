/* Source lines and inlined calls, from an object's DWARF or its debug file's, or from Go's table.
 * A compilation unit is read when an address first falls in it. Not thread-safe. */
#pragma once
#include "object/object.h"
#include "object/place.h"

struct lines;

/* The object's DWARF or its debug file's, opened on first use and owned by the object. If it has
 * some that cannot be used, the result is NULL as for none, and `*problem` says why. */
struct lines *lines_of(struct object *object, const char **problem);

struct lines_size {
    uint64_t compressed, inflated; /* the bytes of the compressed sections, and then of all */
};

/* What lines_of would have to read first, which is most of what it can cost. */
struct lines_size lines_size_of(struct object *object);

/* Replaces the contents of `ret` with the places of an address, innermost first; with none if it
 * has no line. Returns an address above `elf_addr` up to which the answer is the same. */
uint64_t lines_find(struct lines *lines, uint64_t elf_addr, place_list *ret);
/* The compiler of an address, with its flags if it noted them; NULL if it is not known. */
const char *lines_producer(struct lines *lines, uint64_t elf_addr);
/* The first .dwo file that lines_find has looked for in vain, or NULL. */
const char *lines_missing_dwo(const struct lines *lines);
