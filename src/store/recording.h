/* One recording, opened: its dictionary is read at once, and its records on each pass. Damage
 * costs the chunks that it touches, and becomes a warning in the dictionary. */
#pragma once
#include "model/source.h"
#include "store/dict_decoder.h"

struct recording {
    struct dict *dict;
    struct id_map ids;
    struct chunk_index index;
    bool is_closed; /* its writer finished, and no records were cut from its end */
};

/* What reading one file after another can use again. All zeroes is empty. */
struct recording_loader {
    struct chunk_reader reader;
    struct dict_decoder *decoder; /* holds the last file's definitions */
};

void recording_loader_deinit(struct recording_loader *loader);

/* Reads all but the records, and adds no warnings. `ret` is all zeroes or an earlier recording;
 * deinit it also on failure. */
MUST_CHECK struct error *recording_load(int fd, struct recording *ret);
/* The same for a part of the dictionary. DICT_ORIGINS gives those as they were first written, with
 * only the start of the index, and fails if there is none. */
MUST_CHECK struct error *recording_load_part(struct recording_loader *loader, int fd,
                                             enum dict_part part, struct recording *ret);
void recording_deinit(struct recording *recording);
/* Whether it has bad bytes other than a torn end. */
bool recording_is_damaged(const struct recording *recording);
/* Adds to its dictionary the warnings about its state. They call the file `name`. */
void recording_warn(struct recording *recording, const char *name);

/* A source over its records. Takes `fd` and the contents of `recording`. */
struct source *recording_into_source(struct recording *recording, int fd, const char *name);

/* All of the above in one. `fd` is a regular file; it is taken, also on failure. */
MUST_CHECK struct error *recording_open(int fd, const char *name, struct source **ret);
