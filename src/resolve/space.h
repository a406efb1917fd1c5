/* The executable mappings of one process. */
#pragma once
#include "resolve/images.h"

struct space;

struct space *space_create(void);
/* For a fork: later changes to either leave the other as it was. */
struct space *space_copy(struct space *space);
/* Accepts NULL. */
void space_destroy(struct space *space);

/* Replaces whatever the range held. */
void space_map(struct space *space, const struct perf_mmap *mmap, struct mapped_image *image);
