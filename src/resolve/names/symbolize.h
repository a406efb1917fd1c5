/* Names, lines and code for a recording that was made earlier, perhaps on another machine. Files
 * are matched by build id alone. One symbolizer reads each build once, however many dictionaries it
 * is given. Not thread-safe. */
#pragma once
#include "base/error.h"
#include "resolve/names/debuginfod.h"
#include "resolve/names/enrich.h"

struct symbolizer;

struct symbolize_totals {
    uint64_t named, located, kept; /* frames that gained a name or a line; functions' code */
};

/* `symfs` is borrowed and may be NULL. */
struct symbolizer *symbolizer_create(const char *symfs);
/* Accepts NULL. */
void symbolizer_destroy(struct symbolizer *symbolizer);

/* Offers a binary or debug file, or all those below a folder, under whatever names. */
MUST_CHECK struct error *symbolizer_offer(struct symbolizer *symbolizer, const char *path);

/* From now on, what this machine lacks is asked of `debuginfod`, which is borrowed. */
void symbolizer_fetch_from(struct symbolizer *symbolizer, struct debuginfod *debuginfod);

/* Improves `dict`, and adds to `totals`. New symbols are not demangled. */
void symbolize(struct symbolizer *symbolizer, struct dict *dict,
               const struct enrich_options *options, struct symbolize_totals *totals);
/* A sentence for each file that was wanted so far and not found. */
const owned_text_list *symbolizer_problems(const struct symbolizer *symbolizer);
/* Adds the function of an image that holds `elf_addr` to `dict`; 0 if its file is not found. */
symbol_id symbolizer_function(struct symbolizer *symbolizer, struct dict *dict, image_id image,
                              uint64_t elf_addr);
/* Lends the file of one of `dict`'s images; NULL if it is not found. */
struct object *symbolizer_object(struct symbolizer *symbolizer, const struct dict *dict,
                                 image_id image);
