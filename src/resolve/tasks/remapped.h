/* Text that a program has copied to anonymous memory at the same address, as loaders for huge pages
 * do. The kernel reports it like JIT code, and does not report unmapping, so JIT code where a
 * library once lay looks the same. The process's memory is therefore compared with the file. */
#pragma once
#include "resolve/tasks/space.h"

struct remap_process {
    struct dict *dict;
    int32_t pid;      /* 0 if it is not running here, so that its memory cannot be read */
    image_id program; /* is never unloaded, and so keeps its text if nothing can be compared */
};

/* As space_map for an image that is no ELF file, but copies of other files' text stay theirs. */
void remapped_map(struct space *space, const struct perf_mmap *mmap, struct mapped_image *image,
                  const struct remap_process *process);

/* For a process that is already running: calls `visit` with the mapping that each piece of moved
 * text had before. Its file is known by the segments around it, or as the program. */
void remapped_each(int32_t pid, void (*visit)(void *context, const struct perf_mmap *mmap),
                   void *context);
