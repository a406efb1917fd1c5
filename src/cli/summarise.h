/* From the inputs of `sonde merge --summary` to their summary. */
#pragma once
#include "base/vec.h"
#include "load/input.h"

/* An input of NULL is the latest recording. The caller destroys the result. */
MUST_CHECK struct error *summarise(const text_list *inputs, const struct input_options *options,
                                   size_t kept_ranks, struct source **ret);
