/* Sums an importer's samples as they come, for a command that has no use for their times, so that
 * they need not be packed and unpacked. Other records go on to the spool. So does the first sample
 * of each sum, which shows when its thread was first seen, and all that a full table cannot hold,
 * or whose weights vary.
 */
#pragma once
#include "model/detail.h"
#include "model/source.h"

struct sample_sums;

/* `detail` is below DETAIL_STACKS. Borrows `dict` and `rest`. */
struct sample_sums *sample_sums_create(const struct dict *dict, enum detail detail,
                                       struct sink *rest);
/* Accepts NULL. */
void sample_sums_destroy(struct sample_sums *sums);

struct sink *sample_sums_sink(struct sample_sums *sums);
/* Takes both. `rest` gives what went on. The sums follow that: for DETAIL_TRACE only in a query
 * that may fold. */
struct source *sample_sums_into_source(struct sample_sums *sums, struct source *rest);
