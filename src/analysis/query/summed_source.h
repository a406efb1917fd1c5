/* For one who asks many questions of a run: a source that keeps the sums of its samples by thread
 * and stack, so that a pass which may fold them reads the input only once. */
#pragma once
#include "model/source.h"

/* Takes `inner`. Returns it as it is if it is such a source already. */
struct source *summed_source_create(struct source *inner);
