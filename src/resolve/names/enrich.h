/* What goes into a dictionary once its samples are in: the source line and inlined calls of every
 * frame, a fingerprint of each source file, and the machine code of the hottest functions. A
 * recording then answers for its lines and instructions after its binaries are gone. */
#pragma once
#include "base/progress.h"
#include "model/record.h"
#include "resolve/names/images.h"

struct enrich_options {
    const u64_list *stack_samples; /* as dict_count_stacks leaves them */
    /* Without this, DWARF that is costly to read is read only for an image that matters. */
    bool thorough;
    bool (*should_stop)(void *context); /* asked between steps; may be NULL */
    void *context;
    progress_fn progress;
};

/* Takes the hottest images first. What was done before a stop stays, and is whole. */
void enrich(struct images *images, const struct enrich_options *options);

/* The same for a dictionary whose files come from elsewhere. `object_of` lends an image's, or gives
 * NULL. Frames that have a location, and functions that have code with lines, are left alone. */
void enrich_from(struct dict *dict, struct object *(*object_of)(void *files, image_id image),
                 void *files, const struct enrich_options *options);

/* Keeps one more function's bytes and lines in `dict->codes`; false if `object` lacks the bytes. */
bool enrich_keep_code(struct dict *dict, symbol_id symbol, struct object *object);
