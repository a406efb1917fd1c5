/* The executable mappings of one process. Forks share them until one of the two maps something. */
#pragma once
#include "resolve/names/images.h"

struct space;

struct mapping {
    uint64_t start, end;
    uint64_t bias; /* see mapped_image_bias */
    struct mapped_image *image;
};

struct space *space_create(void);
/* For a fork: later changes to either leave the other as it was. */
struct space *space_copy(struct space *space);
/* A copy whose code has moved from one set of images to another: see images_adopt. */
struct space *space_adopt(const struct space *space, struct images *images, struct images *from,
                          int32_t pid);
/* Accepts NULL. */
void space_destroy(struct space *space);

/* Replaces whatever the range held. With a NULL `image` it then holds no code. */
void space_map(struct space *space, const struct perf_mmap *mmap, struct mapped_image *image);

/* NULL if no code is there. Borrowed until the next space_map. */
const struct mapping *space_find(const struct space *space, uint64_t runtime_addr);
/* The same, or else the first mapping above the address. */
const struct mapping *space_next(const struct space *space, uint64_t runtime_addr);
/* With its place, a copy of a mapping is quicker to check than to find again, in any space. */
uint32_t space_place_of(const struct space *space, const struct mapping *mapping);
bool space_still_has(const struct space *space, uint32_t place, const struct mapping *copy);
/* A key for caches, never 0. Wherever a space once had the code of a file, any space of the same
 * version has that same code. */
uint32_t space_version(const struct space *space);
/* A number that grows whenever the code of a file is mapped. */
uint64_t space_files_mapped(const struct space *space);
/* The end of the highest mapping; 0 if there is none. */
uint64_t space_end(const struct space *space);

/* What another module knows of the process, and keeps until the space goes. A copy has none. */
struct space_part {
    void *value;
    void (*destroy)(void *value);
};

struct space_part *space_part(struct space *space);
