/* Writes a recording while its dictionary grows. The file is readable after every flush, and a
 * writer that is killed loses only what came since. After a failed write every call fails. */
#pragma once
#include "model/source.h"

struct store_writer;

/* `fd` is an empty file or a pipe. It and `dict` are borrowed. */
MUST_CHECK struct error *store_writer_create(int fd, const struct dict *dict,
                                             struct store_writer **ret);
/* Opens the recording in `fd`, which is borrowed and open for reading and writing, to add symbols,
 * locations, code and the names of frames: change `(*source)->dict`, then flush. Add no records or
 * stacks. Destroy the writer before the source. */
MUST_CHECK struct error *store_writer_reopen(int fd, const char *name, struct source **source,
                                             struct store_writer **ret);
/* Does not flush. Accepts NULL. */
void store_writer_destroy(struct store_writer *writer);

/* It flushes by itself at about 1 MiB of records. */
struct sink *store_writer_sink(struct store_writer *writer);
/* Writes the new and changed definitions, then the pending records. */
MUST_CHECK struct error *store_writer_flush(struct store_writer *writer);
/* Flushes, and marks the records as complete; readers warn of a file without the mark.
 * Definitions may still be flushed afterwards. */
MUST_CHECK struct error *store_writer_finish(struct store_writer *writer);
/* The bytes in the file so far. */
uint64_t store_writer_size(const struct store_writer *writer);
