/* One recording, opened: its dictionary is read at once, and its records on each pass. Damage
 * costs the chunks that it touches, and becomes a warning in the dictionary. */
#pragma once
#include "model/source.h"
#include "store/id_map.h"

struct recording {
    struct dict *dict;
    struct id_map ids;
    struct chunk_index index;
    bool is_closed; /* its writer finished, and no records were cut from its end */
};

/* Reads all but the records, and adds no warnings. Deinit `ret` also on failure. */
MUST_CHECK struct error *recording_load(int fd, struct recording *ret);
/* The same for its origins alone, as they were first written. Fails if it has none. */
MUST_CHECK struct error *recording_peek(int fd, struct recording *ret);
void recording_deinit(struct recording *recording);
/* Whether it has bad bytes other than a torn end. */
bool recording_is_damaged(const struct recording *recording);
/* Adds to its dictionary the warnings about its state. They call the file `name`. */
void recording_warn(struct recording *recording, const char *name);

/* A source over its records. Takes `fd` and the contents of `recording`. */
struct source *recording_into_source(struct recording *recording, int fd, const char *name);

/* All of the above in one. `fd` is a regular file; it is taken, also on failure. */
MUST_CHECK struct error *recording_open(int fd, const char *name, struct source **ret);
