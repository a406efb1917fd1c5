/* Turns a producer into a source. An importer pushes its records into the sink, which packs them
 * into a temporary file; once its dictionary is complete they can be read any number of times. */
#pragma once
#include "model/source.h"

struct spool;

/* `dict` is borrowed until spool_into_source takes it. */
MUST_CHECK struct error *spool_create(struct dict *dict, struct spool **ret);
/* Leaves the dictionary alone. Accepts NULL. */
void spool_destroy(struct spool *spool);

struct sink *spool_sink(struct spool *spool);
/* On success the source owns the dictionary. The spool is still to be destroyed. */
MUST_CHECK struct error *spool_into_source(struct spool *spool, struct source **ret);
