/* Makes one recording of any sources. They are read one after another and may then be closed.
 * Merging is associative, so it can be done in stages. */
#pragma once
#include "base/progress.h"
#include "model/source.h"

struct merge;

/* `progress` may be NULL. */
MUST_CHECK struct error *merge_create(progress_fn progress, struct merge **ret);
/* Accepts NULL. */
void merge_destroy(struct merge *merge);

MUST_CHECK struct error *merge_add(struct merge *merge, struct source *source);
/* The dictionary of all that was added. */
struct dict *merge_dict(struct merge *merge);
/* By stack of that dictionary: its samples. */
const u64_list *merge_stack_samples(const struct merge *merge);
/* Call it once, after adding one source or more. */
MUST_CHECK struct error *merge_write(struct merge *merge, int fd);
