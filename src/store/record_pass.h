/* One pass over the records of some files, which are decoded ahead on all CPUs. The work is cut
 * into slices, each a row of chunks of one file, and the records come in the slices' order. */
#pragma once
#include "store/record_decoder.h"

/* Where an opener may keep what its file borrows. It comes as the last slice left it, but for `fd`,
 * which is closed. */
struct slice_storage {
    int fd;
    chunk_list chunks;
    struct id_map ids;
    struct buffer bytes;
};

struct slicing {
    size_t count;
    /* On any thread. */
    struct error *(*open)(const void *context, size_t slice, struct slice_storage *storage,
                          struct record_file *ret);
    const void *context;
};

/* Into how many slices to cut a file, if opening each means reading `opening_size` bytes. */
size_t record_pass_slice_count(const chunk_list *chunks, size_t opening_size);
/* Narrows a whole file to one of so many slices. */
void record_pass_narrow(struct record_file *file, size_t slice, size_t slice_count);

struct record_pass;

struct record_pass *record_pass_create(struct slicing slicing, const struct query *query);
/* Accepts NULL. */
void record_pass_destroy(struct record_pass *pass);
/* As a source's. */
MUST_CHECK struct error *record_pass_next(struct record_pass *pass, const struct batch **ret);
/* The slice that the last batch or error came from. */
size_t record_pass_slice(const struct record_pass *pass);
